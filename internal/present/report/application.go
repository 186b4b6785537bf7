package report

import (
	"cmp"
	"slices"
)

// Application is what the page of a whole application shows.
type Application struct {
	Name     string   `json:"name"`
	Modules  []Module `json:"modules"`
	Warnings []string `json:"warnings"`
}

// Module is one of an application's programs and libraries. It has either a content or a reason for its refusal.
type Module struct {
	Path string `json:"path"`
	// Share is of the application's CPU time. It is zero for all modules if there is no profile.
	Share float64 `json:"share"`
	// Refused reads as the rest of a sentence that starts with the path.
	Refused       string   `json:"refused"`
	Content       Content  `json:"-"`
	Functions     int      `json:"functions"`
	Copied        int      `json:"copied"`
	TakenBranches Change   `json:"takenBranches"`
	HotBytes      Change   `json:"hotBytes"`
	FileBytes     Change   `json:"fileBytes"`
	Warnings      []string `json:"warnings"`
}

// Render returns one page, which lists the modules and shows one of them at a time.
func (a Application) Render(terms Terms) ([]byte, error) {
	packed, err := pack(&packer{}, a.printable())
	if err != nil {
		return nil, err
	}
	return renderPage(packed, fitContents(a.Modules, maxApplicationSize), terms)
}

func (a Application) printable() *Application {
	shown := &Application{Name: printable(a.Name), Modules: []Module{}, Warnings: eachPrintable(a.Warnings)}
	for _, m := range a.Modules {
		m.Path = printable(m.Path)
		m.Refused = printable(m.Refused)
		m.Warnings = eachPrintable(m.Warnings)
		shown.Modules = append(shown.Modules, m)
	}
	return shown
}

// fitContents returns each module's content, cut so that all fit in a page of about the given size. The room is
// divided by the modules' shares of the time, and what one does not need goes to the others.
func fitContents(modules []Module, pageSize int) []Content {
	const leastShare = 0.01
	weight := func(i int) float64 { return max(modules[i].Share, leastShare) }
	need := func(i int) float64 { return float64(modules[i].Content.detailsSize()) / weight(i) }
	var order []int
	overviewsSize, weightLeft := 0, 0.0
	for i, m := range modules {
		order = append(order, i)
		overviewsSize += m.Content.overviewSize()
		weightLeft += weight(i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(need(i), need(j)) })

	contents := make([]Content, len(modules))
	room := roomForDetails(pageSize, overviewsSize)
	for _, i := range order {
		contents[i] = modules[i].Content.cutTo(int(float64(room) * weight(i) / weightLeft))
		room = max(room-contents[i].detailsSize(), 0)
		weightLeft -= weight(i)
	}
	return contents
}
