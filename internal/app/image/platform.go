package image

import (
	"cmp"
	"debug/elf"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/temper-opt/temper/internal/isa"
	isadecode "github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/run/foreign"
)

// A knownPlatform is one of Linux whose programs Temper rewrites.
type knownPlatform struct {
	architecture string
	machine      elf.Machine
	// lowestVariant runs on every processor, and is what a platform with no variant has.
	lowestVariant string
}

func knownPlatforms() []knownPlatform {
	return []knownPlatform{{"amd64", elf.EM_X86_64, "v1"}, {"arm64", elf.EM_AARCH64, "v8"}}
}

// knownAs returns the zero value for a platform that is not known.
func knownAs(p v1.Platform) knownPlatform {
	for _, known := range knownPlatforms() {
		if p.OS == "linux" && p.Architecture == known.architecture {
			return known
		}
	}
	return knownPlatform{}
}

// archOf returns nil for a platform that is not known.
func archOf(p v1.Platform) *isa.Arch { return isadecode.ArchOf(knownAs(p).machine) }

// level orders the variants of an architecture.
func level(p v1.Platform) string { return cmp.Or(p.Variant, knownAs(p).lowestVariant) }

func isSameArchitecture(a, b v1.Platform) bool {
	return a.OS == b.OS && a.Architecture == b.Architecture
}

func isSamePlatform(a, b v1.Platform) bool { return isSameArchitecture(a, b) && level(a) == level(b) }

// wantedPlatforms returns the one that is named, or with no name all that are known, this machine's first.
func wantedPlatforms(name string) (wanted []v1.Platform, _ error) {
	var names []string
	for _, known := range knownPlatforms() {
		p := v1.Platform{OS: "linux", Architecture: known.architecture}
		names = append(names, p.String())
		if known.machine == foreign.Host() {
			wanted = append([]v1.Platform{p}, wanted...)
		} else {
			wanted = append(wanted, p)
		}
	}
	if name == "" {
		return wanted, nil
	}
	if strings.Contains(name, ",") {
		return nil, fmt.Errorf("%q is more than one platform; take one, and then the next from its output", name)
	}
	p, err := v1.ParsePlatform(name)
	if err != nil || archOf(*p) == nil {
		return nil, fmt.Errorf("the platform %q is not %s", name, strings.Join(names, " or "))
	}
	return []v1.Platform{*p}, nil
}
