package report

import (
	"bytes"
	"html/template"
)

// Application is what the page of a whole application shows.
type Application struct {
	Name     string
	Modules  []Module
	Warnings []string
}

// Module is one of an application's programs and libraries. It has either a page or a reason for its refusal.
type Module struct {
	Path string
	// Share is of the application's CPU time.
	Share float64
	// Refused reads as the rest of a sentence that starts with the path.
	Refused string
	// Page is what [Analysis.Render] made of the module.
	Page                               []byte
	Functions, Copied                  int
	TakenBranches, HotBytes, FileBytes Change
}

// Render returns one page, which holds those of the modules.
func (a Application) Render() ([]byte, error) {
	const source = `<!doctype html><meta charset="utf-8"><title>{{.Name}}</title>` +
		`{{range .Warnings}}<p>{{.}}</p>{{end}}{{range .Modules}}<h2>{{.Path}} {{.Refused}}</h2>` +
		`{{with .Page}}<iframe width="100%" height="800" srcdoc="{{printf "%s" .}}"></iframe>{{end}}{{end}}`
	var page bytes.Buffer
	err := template.Must(template.New("").Parse(source)).Execute(&page, a)
	return page.Bytes(), err
}
