package main

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
)

// A language is what a file was written in. Of several, it is the one with the larger runtime.
type language string

const (
	languageC     language = "C"
	languageCPP   language = "C++"
	languageRust  language = "Rust"
	languageGo    language = "Go"
	languageOther language = "Other"
	noCode        language = "No code"
)

func supportedLanguages() []language {
	return []language{languageC, languageCPP, languageRust, languageGo}
}

// languageOf goes by the traces that runtimes leave even in a stripped file. A file with none counts as C.
func languageOf(path string) (language, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	file, unreadable := elf.NewFile(bytes.NewReader(data))
	holds := func(traces ...string) bool {
		return slices.ContainsFunc(traces, func(trace string) bool { return bytes.Contains(data, []byte(trace)) })
	}
	switch {
	case unreadable == nil && len(file.Sections) > 0 && !slices.ContainsFunc(file.Sections, holdsCode):
		return noCode, nil
	case holds("runtime.goexit\x00") && holds("runtime.morestack\x00"):
		return languageGo, nil
	case holds("OCAMLRUNPARAM\x00", "caml_call_gc\x00", "GHCRTS\x00", "stg_upd_frame_info\x00"):
		return languageOther, nil
	case holds("library/core/src/", "rustc version "):
		return languageRust, nil
	case holds("libstdc++.so", "libc++.so", "__gxx_personality_v0", "N10__cxxabiv1"):
		return languageCPP, nil
	}
	return languageC, nil
}

func holdsCode(s *elf.Section) bool { return s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0 }
