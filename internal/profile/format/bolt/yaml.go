package bolt

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/temper-opt/temper/internal/profile"
)

type yamlDocument struct {
	Header    *yamlHeader
	Functions []yamlFunction
}

type yamlHeader struct {
	Version    int    `yaml:"profile-version"`
	Name       string `yaml:"binary-name"`
	BuildID    string `yaml:"binary-build-id"`
	Origin     string `yaml:"profile-origin"`
	Events     string `yaml:"profile-events"`
	DepthFirst *bool  `yaml:"dfs-order"`
}

type yamlFunction struct {
	Name      yaml.Node // for its line
	ID        uint32    `yaml:"fid"`
	Entered   uint64    `yaml:"exec"`
	AllBlocks *int32    `yaml:"nblocks"`
	Blocks    []yamlBlock
}

type yamlBlock struct {
	ID      int32  `yaml:"bid"`
	Instrs  uint32 `yaml:"insns"`
	Hash    uint64
	Entered uint64 `yaml:"exec"`
	Samples uint64 `yaml:"events"`
	Calls   []struct {
		Offset uint32 `yaml:"off"`
		Callee uint32 `yaml:"fid"`
		Count  uint64 `yaml:"cnt"`
	}
	Successors []struct {
		To    int32  `yaml:"bid"`
		Count uint64 `yaml:"cnt"`
	} `yaml:"succ"`
}

// MatchesYAML reports whether a file that starts with head is a profile in YAML.
func MatchesYAML(head []byte) bool {
	for scanner := scanLines(bytes.NewReader(head)); scanner.Scan(); {
		if line := strings.TrimSpace(scanner.Text()); line != "" && line != "---" && line[0] != '#' {
			return strings.HasPrefix(line, "header:") || strings.HasPrefix(line, "functions:")
		}
	}
	return false
}

// ReadYAML returns one module, which has only outlines. Its branches are its edges and calls.
func ReadYAML(r io.Reader) (*profile.Recording, error) {
	y := yamlReader{names: map[uint32]string{}}
	whole, err := eachPiece(r, y.take)
	switch {
	case err != nil:
		return nil, err
	case y.header == nil || y.header.Version == 0:
		return nil, fmt.Errorf("has no header with a profile-version in its %d lines, as BOLT's YAML does", whole.lines)
	case y.header.Version != 1:
		return nil, fmt.Errorf("has profile-version %d, and only 1 is known", y.header.Version)
	case whole.opened && !whole.closed && y.header.Origin != "":
		// Most of a torn document is still YAML. BOLT names an origin and writes both markers; a script may do neither.
		return nil, badLine(whole.lines, errors.New(`the line "..." that ends BOLT's YAML is missing`))
	}
	buildID, err := hex.DecodeString(y.header.BuildID)
	if err != nil || len(buildID) == 0 { // "<unknown>"
		buildID = nil
	}
	module := profile.NewModule(y.header.Name, buildID, profile.Symbols)
	module.Outlines = y.outlines
	for i := range module.Outlines {
		module.Outlines[i].DepthFirst = y.header.DepthFirst == nil || *y.header.DepthFirst
	}
	for _, c := range y.callees {
		c.call.Callee = y.names[c.id]
	}
	events := eventSet{}
	events.add(strings.Split(y.header.Events, ",")...)
	return &profile.Recording{
		Samples:  y.samples,
		Branches: y.branches,
		Events:   events.sorted(),
		Modules:  []*profile.Module{module},
	}, nil
}

type yamlReader struct {
	header            *yamlHeader
	outlines          []profile.Outline
	names             map[uint32]string
	callees           []pendingCallee
	samples, branches uint64
}

// pendingCallee waits for the name of a function that may come later in the file.
type pendingCallee struct {
	call *profile.OutlineCall
	id   uint32
}

func (y *yamlReader) take(p piece) error {
	var document yamlDocument
	if err := yaml.Unmarshal(p.text, &document); err != nil {
		return p.locate(err)
	}
	y.header = cmp.Or(y.header, document.Header)
	line := 1
	for _, f := range document.Functions {
		line = max(line, f.Name.Line)
		if err := y.addFunction(&f); err != nil {
			return badLine(p.linesBefore+line, err)
		}
	}
	return nil
}

// locate restates an error of the library with the file's line.
func (p piece) locate(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		message, _, _ = strings.Cut(mismatch.Errors[0], " into ") // a type of Go's, which means nothing to the user
	}
	lines := bytes.Count(p.text, []byte("\n"))
	where, rest, _ := strings.Cut(message, ": ")
	if line, err := strconv.Atoi(strings.TrimPrefix(where, "line ")); err == nil {
		return badLine(p.linesBefore+min(line, lines), fmt.Errorf("%.100q", rest))
	}
	return fmt.Errorf("is damaged in lines %d to %d: %.100q", p.linesBefore+1, p.linesBefore+lines, message)
}

func (y *yamlReader) addFunction(f *yamlFunction) error {
	name := withoutAliasCount(f.Name.Value)
	if name == "" {
		return errors.New("a function here or below has no name")
	}
	if f.AllBlocks == nil || *f.AllBlocks < 0 {
		return fmt.Errorf("%.80q has no valid nblocks", name)
	}
	if f.ID != 0 { // which stands for an unknown callee
		y.names[f.ID] = name
	}
	outline := profile.Outline{Name: name, Entered: f.Entered, AllBlocks: int(*f.AllBlocks)}
	outline.Blocks = slices.Grow(outline.Blocks, len(f.Blocks))
	for i := range f.Blocks {
		outline.Blocks = append(outline.Blocks, y.block(&f.Blocks[i]))
	}
	slices.SortFunc(outline.Blocks, func(a, b profile.OutlineBlock) int { return cmp.Compare(a.ID, b.ID) })
	if !outline.IsValid() {
		return fmt.Errorf("%.80q has a bid twice, or one that is not below its nblocks", name)
	}
	y.outlines = append(y.outlines, outline)
	return nil
}

func (y *yamlReader) block(b *yamlBlock) profile.OutlineBlock {
	block := profile.OutlineBlock{ID: b.ID, Instrs: b.Instrs, Offset: -1, Samples: b.Samples, Entered: b.Entered}
	if b.Hash != 0 {
		block.Offset = int32(uint16(b.Hash))
	}
	y.samples = profile.Plus(y.samples, b.Samples)
	block.Calls = slices.Grow(block.Calls, len(b.Calls)) // so that the pending calls do not move
	for i, call := range b.Calls {
		block.Calls = append(block.Calls, profile.OutlineCall{Offset: call.Offset, Count: call.Count})
		y.callees = append(y.callees, pendingCallee{&block.Calls[i], call.Callee})
		y.branches = profile.Plus(y.branches, call.Count)
	}
	for _, edge := range b.Successors {
		block.Successors = append(block.Successors, profile.OutlineEdge(edge))
		y.branches = profile.Plus(y.branches, edge.Count)
	}
	return block
}

// withoutAliasCount cuts a final "(*2)", but not the receiver of a Go method.
func withoutAliasCount(name string) string {
	if at := strings.LastIndex(name, "(*"); at > 0 && strings.TrimLeft(name[at+2:], "0123456789") == ")" {
		return name[:at]
	}
	return name
}
