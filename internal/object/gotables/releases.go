package gotables

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The releases of Go 1 whose source this package has been checked against. docs/go.md says how to add one.
const (
	oldestChecked = 21
	newestChecked = 27
)

func holdsGo(img *elfimage.Image) bool {
	for _, name := range []string{".go.buildinfo", ".note.go.buildid", Section, ".data.rel.ro" + Section} {
		if img.Section(name) != nil {
			return true
		}
	}
	return false
}

// identify returns the version of the toolchain that built a program, and refuses builds that cannot be optimized.
func identify(img *elfimage.Image) (version string, err error) {
	info := readBuildInfo(img)
	if info == nil {
		info = inferBuildInfo(img)
	}
	if info == nil {
		return "", errors.New("holds Go code but no build information, and nothing else shows how it was built; " +
			"give the file as go build wrote it")
	}
	for _, s := range info.Settings {
		if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
			return "", fmt.Errorf("was built by Go with -buildmode=%s; only exe and pie can be optimized", s.Value)
		}
	}
	if img.IsLibrary() {
		return "", errors.New("is a Go plugin or shared library; only Go executables can be optimized")
	}
	if img.Imports("runtime.addmoduledata") {
		return "", errors.New("was built by Go with -linkshared; build it without")
	}
	if minor, known := minorOf(info.GoVersion); known && minor < oldestChecked {
		return "", fmt.Errorf("was built by %q, whose runtime is too old; %s", info.GoVersion, rebuildAdvice())
	}
	return info.GoVersion, nil
}

func rebuildAdvice() string {
	return fmt.Sprintf("build it with a release from Go 1.%d to 1.%d", oldestChecked, newestChecked)
}

// minorOf returns the 27 of "go1.27.3", "go1.27rc1" or "devel go1.27-0a1b2c3d".
func minorOf(version string) (minor int, known bool) {
	parts := regexp.MustCompile(`^(?:devel )?go1\.(\d+)`).FindStringSubmatch(version)
	if parts == nil {
		return 0, false
	}
	minor, err := strconv.Atoi(parts[1])
	return minor, err == nil
}

// isChecked reports whether a version is that of a checked release, perhaps with a vendor's or an experiment's suffix.
// Betas, candidates and development builds, such as "go1.27-devel_0a1b2c3d", came before the source that was read.
func isChecked(version string) bool {
	minor, _ := minorOf(version)
	isRelease := regexp.MustCompile(`^go1\.\d+(\.\d+-|(\.\d+)?($| ))`).MatchString(version)
	return isRelease && !strings.Contains(version, "devel") && oldestChecked <= minor && minor <= newestChecked
}
