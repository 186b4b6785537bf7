package report

import (
	"bytes"
	"fmt"
)

// Content is all that a page has to say of one rewrite, as lines of text that cannot be read as markup.
//
// The first line has the packed headline, a space and the packed overview. Each of the others has a function's index,
// a space and its packed details. They are in the order of their claim to room, so that a content can be cut short at
// the end of any line.
type Content []byte

// The sizes of page up to which functions get their details.
const (
	maxSize            = 8_000_000
	maxApplicationSize = 2 * maxSize
)

// roomForDetails gives the hottest functions some room, however long the tables are.
func roomForDetails(pageSize, overviewsSize int) int {
	const assetsSize = 135_000 // about that of the scripts and styles
	return max(pageSize-assetsSize-overviewsSize, pageSize/8)
}

// packOverview returns the first line.
func packOverview(h *headline, o *overview) (string, error) {
	var p packer
	packedHeadline, err := pack(&p, h)
	if err != nil {
		return "", err
	}
	packedOverview, err := pack(&p, o)
	return packedHeadline + " " + packedOverview, err
}

func newContent(overview string, details []string, order []int) Content {
	content := []byte(overview + "\n")
	for _, index := range order {
		if details[index] != "" {
			content = fmt.Appendf(content, "%d %s\n", index, details[index])
		}
	}
	return content
}

func (c Content) overviewSize() int { return bytes.IndexByte(c, '\n') + 1 }
func (c Content) detailsSize() int  { return len(c) - c.overviewSize() }

// cutTo keeps the details that fit in room, and always those of the first function.
func (c Content) cutTo(room int) Content {
	start := c.overviewSize()
	details := c[start:]
	first := bytes.IndexByte(details, '\n') + 1
	fitting := bytes.LastIndexByte(details[:min(room, len(details))], '\n') + 1
	return c[:start+max(first, fitting)]
}
