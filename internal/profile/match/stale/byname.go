package stale

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/lift"
)

// byName pairs the functions whose names are the same but for what changes from build to build.
// Among several of one name, such as the closures of a Go function, their content decides.
func (m *matcher) byName(ctx context.Context) error {
	if err := m.byReducedName(ctx, m.names.stable, -1); err != nil {
		return err
	}
	if m.bothNamed && m.muchIsLeft() {
		return m.byReducedName(ctx, m.names.family, 0.3)
	}
	return nil
}

// muchIsLeft reports whether the unmatched functions are worth a search.
func (m *matcher) muchIsLeft() bool {
	var left, all float64
	for old, f := range m.olds {
		executed := f.Executed()
		if all += executed; m.isFree(int32(old)) {
			left += executed
		}
	}
	return left > all/2000
}

func (m *matcher) byReducedName(ctx context.Context, reduce func(string) string, least float64) error {
	const crowd = 1 << 12 // pairs in a group, beyond which only equal names are tried
	type group struct{ olds, news []int32 }
	var groups []group
	byName := map[string]int{}
	for old, f := range m.olds {
		if m.isFree(int32(old)) && f.Name != "" {
			name := reduce(f.Name)
			if _, known := byName[name]; !known {
				byName[name], groups = len(groups), append(groups, group{})
			}
			groups[byName[name]].olds = append(groups[byName[name]].olds, int32(old))
		}
	}
	var wanted []int32
	for i := range m.Functions {
		if f := &m.Functions[i]; f.Skip == lift.Eligible && m.oldOf[i] == unmatched && m.Symbol(f.Addr) != "" {
			if g, ok := byName[reduce(m.Symbol(f.Addr))]; ok {
				groups[g].news, wanted = append(groups[g].news, int32(i)), append(wanted, int32(i))
			}
		}
	}
	if err := m.describe(ctx, wanted, least < 0); err != nil {
		return err
	}
	for _, g := range groups {
		if least < 0 && len(g.olds) == 1 && len(g.news) == 1 {
			m.join(g.olds[0], g.news[0])
			continue
		}
		var queue heap.Heap[proposal]
		newTokens := make([][]uint32, len(g.news))
		for _, old := range g.olds {
			oldTokens := m.tokens(m.olds[old])
			for i, now := range g.news {
				sameName := m.olds[old].Name == m.news[now].Name
				if !sameName && len(g.olds)*len(g.news) > crowd {
					continue
				}
				if newTokens[i] == nil {
					newTokens[i] = m.tokens(m.news[now])
				}
				score := resemblance(oldTokens, newTokens[i])
				if sameName {
					score += 0.1
				}
				if score >= least {
					queue.Push(proposal{score, old, now})
				}
			}
		}
		m.accept(queue)
	}
	return nil
}

// accept joins the free functions of proposals, the best first, and returns those that it joined.
func (m *matcher) accept(queue heap.Heap[proposal]) (joined []int32) {
	for len(queue) > 0 {
		if best := queue.Pop(); m.newOf[best.old] == unmatched && m.oldOf[best.now] == unmatched {
			m.join(best.old, best.now)
			joined = append(joined, best.old)
		}
	}
	slices.Sort(joined)
	return joined
}
