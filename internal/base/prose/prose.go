// Package prose holds the turns of phrase that messages share.
package prose

import (
	"fmt"
	"strings"
)

// FirstFew lists at most limit items with commas, and says how many more there are.
func FirstFew(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}
