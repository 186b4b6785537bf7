package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/digest"
)

// DescribeProfile sums up a profile of any format, without its program.
func DescribeProfile(ctx context.Context, pathOrURL string) (*ProfileDescription, error) {
	described, err := pipeline.Describe(ctx, pathOrURL)
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newProfileDescription(described, nil), nil
}

// ProfileDescription sums up a profile. Its totals are not weighted, and its shares are.
type ProfileDescription struct {
	// Format is one of temper, pprof, perf.data, fdata, yaml and pre-aggregated.
	Format string `json:"format"`
	// Samples is the total of all the parts.
	Samples uint64 `json:"samples"`
	// Branches is the total of all the parts.
	Branches uint64 `json:"branches"`
	// Events names what was sampled, such as cpu-clock.
	Events []string `json:"events"`
	// Parts has one item, unless the file is a merge of profiles that could not be added up.
	Parts []ProfilePart `json:"parts"`
	// Modules is in the order of their shares, the greatest first.
	Modules []ProfileModule `json:"modules"`
	// Functions holds the ten hottest of those that the file names.
	Functions []ProfileFunction `json:"functions"`
	// IndirectCalls holds the ten most frequent calls through pointers, if the file has counts with their targets.
	IndirectCalls []ProfileCall `json:"indirect_calls"`
	// Warnings are those of [MergeProfiles], if that has just written the file.
	Warnings []Warning `json:"warnings,omitempty"`
}

// ProfilePart is one of the profiles that a merged file keeps apart.
type ProfilePart struct {
	// Kind is one of counts, samples and branches.
	Kind string `json:"kind"`
	// Weight multiplies the part against others of its kind.
	Weight float64 `json:"weight"`
	// Samples is the part's total, before its weight.
	Samples uint64 `json:"samples"`
	// Branches is the part's total, before its weight.
	Branches uint64 `json:"branches"`
}

// ProfileModule is a program or a library in a profile.
type ProfileModule struct {
	// Path is the one that the profile records, if any.
	Path string `json:"path"`
	// BuildID is in hex, or empty.
	BuildID string `json:"build_id"`
	// Samples counts those that fell in the module.
	Samples uint64 `json:"samples"`
	// Branches counts those that start in it.
	Branches uint64 `json:"branches"`
	// Share is of the whole profile.
	Share float64 `json:"share"`
}

// ProfileFunction is a function in a profile.
type ProfileFunction struct {
	// Name is as the profile has it.
	Name string `json:"name"`
	// Module is the path of the module that holds it.
	Module string `json:"module"`
	// Share is of the instructions that were counted, of the samples, or of the branches.
	Share float64 `json:"share"`
}

// ProfileCall is an indirect call or tail call in a profile, with one of the functions that it went to.
type ProfileCall struct {
	// Module is the name of the module that holds both functions.
	Module string `json:"module"`
	// Caller names the function that makes the call.
	Caller string `json:"caller"`
	// Addr is the address of the call, in the build that was counted.
	Addr uint64 `json:"address"`
	// Callee names the target.
	Callee string `json:"callee"`
	// Count is how often the call went to that target, before any weight.
	Count uint64 `json:"count"`
	// Share is of all the times that the call was made.
	Share float64 `json:"share"`
}

func newProfileDescription(d *digest.Digest, warnings []pipeline.Warning) *ProfileDescription {
	return &ProfileDescription{
		Format:    d.Format,
		Samples:   d.Samples,
		Branches:  d.Branches,
		Events:    d.Events,
		Parts:     convertEach(d.Parts, func(p digest.Part) ProfilePart { return ProfilePart(p) }),
		Modules:   convertEach(d.Modules, func(m digest.Module) ProfileModule { return ProfileModule(m) }),
		Functions: convertEach(d.Functions, func(f digest.Function) ProfileFunction { return ProfileFunction(f) }),

		IndirectCalls: convertEach(d.IndirectCalls, func(c digest.IndirectCall) ProfileCall { return ProfileCall(c) }),
		Warnings:      convertEach(warnings, newWarning),
	}
}
