package boltcli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// expandResponseFiles puts the words of FILE in place of @FILE. If there is no such file, the word is an ordinary one.
func (c *Command) expandResponseFiles(words []string, depth int) (expanded []string, _ error) {
	const maxDepth = 8
	for _, word := range words {
		path, named := strings.CutPrefix(word, "@")
		if !named {
			expanded = append(expanded, word)
			continue
		}
		content, err := readText(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			expanded = append(expanded, word)
			continue
		case err != nil:
			return nil, fmt.Errorf("cannot read the arguments: %w", err)
		case depth == maxDepth:
			return nil, fmt.Errorf("%s includes itself, or files of arguments nest too deeply", word)
		}
		c.responseFiles = append(c.responseFiles, path)
		inner, err := c.expandResponseFiles(splitWords(content), depth+1)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, inner...)
	}
	return expanded, nil
}

// splitWords follows GNU's tools: either kind of quote keeps spaces, and a backslash protects any byte, even within
// quotes. As in a shell, a backslash at the end of a line only continues it.
func splitWords(content string) (words []string) {
	var word []byte
	var quote byte
	end := func() {
		if len(word) > 0 {
			words = append(words, string(word))
			word = nil
		}
	}
	for at := 0; at < len(content); at++ {
		switch c := content[at]; {
		case strings.HasPrefix(content[at:], "\\\n"):
			at++
		case c == '\\' && at+1 < len(content):
			at++
			word = append(word, content[at])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(" \t\n", c) >= 0:
			end()
		default:
			word = append(word, c)
		}
	}
	end()
	return words
}
