package report

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"strings"
	"text/template"
)

//go:embed assets
var assets embed.FS

// page fills assets/page.html. Whatever comes from the user is in base64, so none of it can be read as markup.
type page struct {
	Style, Script         string
	StyleHash, ScriptHash string
	Worker                string
	Application           string // empty for a single file
	Contents              []Content
}

func renderPage(application string, contents []Content, terms Terms) ([]byte, error) {
	var failure error
	read := func(patterns ...string) string {
		var text strings.Builder
		for _, pattern := range patterns {
			names, err := fs.Glob(assets, "assets/"+pattern)
			failure = cmp.Or(failure, err)
			for _, name := range names {
				content, err := assets.ReadFile(name)
				failure = cmp.Or(failure, err)
				text.Write(content)
			}
		}
		return text.String()
	}
	script, err := fillScript("'use strict';\n"+read("script/*.js")+"main();\n", terms)
	if err != nil {
		return nil, err
	}
	p := &page{
		Style:       read("style/*.css"),
		Script:      script,
		Worker:      read("dagre/dagre.min.js.LEGAL.txt", "dagre/dagre.min.js", "worker.js"),
		Application: application,
		Contents:    contents,
	}
	p.StyleHash, p.ScriptHash = hash(p.Style), hash(p.Script)
	frame, err := template.New("page").Parse(read("page.html"))
	if err := cmp.Or(failure, err); err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = frame.Execute(&b, p)
	return b.Bytes(), err
}

// fillScript puts the terms into the script's sentences. Go's usual delimiters could occur in JavaScript.
func fillScript(source string, terms Terms) (string, error) {
	script, err := template.New("script").Delims("<%", "%>").Parse(source)
	if err != nil {
		return "", err
	}
	var filled strings.Builder
	err = script.Execute(&filled, terms)
	return filled.String(), err
}

// hash lets the page's security policy allow its own script and style, and nothing else.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// packer keeps a compressor's tables between uses.
type packer struct{ compressor *gzip.Writer }

// pack returns JSON in gzip in base64, all of which a browser undoes by itself.
func pack[T headline | overview | detail | Application](p *packer, value *T) (string, error) {
	var b bytes.Buffer
	if p.compressor == nil {
		p.compressor = gzip.NewWriter(&b)
	}
	p.compressor.Reset(&b)
	err := cmp.Or(json.NewEncoder(p.compressor).Encode(value), p.compressor.Close())
	return base64.StdEncoding.EncodeToString(b.Bytes()), err
}
