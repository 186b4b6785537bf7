// Quality grades layouts and inferred profiles against exact counts, so its figures have no noise.
//
//	quality PROGRAM EXACT-COUNTS FILE...
//
// Each FILE is a program that Temper optimized from PROGRAM, or a profile that --save-profile wrote for it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
)

// function is one that ran, with its exact counts.
type function struct {
	*lift.Graph
	counts *attach.Counts
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: quality PROGRAM EXACT-COUNTS FILE...")
	}
	if err := grade(context.Background(), os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func grade(ctx context.Context, program, exact string, files []string) error {
	truth, err := readTruth(ctx, program, exact)
	if err != nil {
		return err
	}
	before := measure(truth, &origin.Map{})
	for _, path := range files {
		img, err := elfimage.Open(path)
		if err != nil {
			records, err := readRecords(ctx, path)
			if err != nil {
				return err
			}
			fmt.Printf("%s: overlap %.4f\n", path, overlap(truth, records))
			continue
		}
		origins, err := origin.Decode(img.Content(img.Section(origin.Section)))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		after := measure(truth, origins)
		fmt.Printf("%s: taken %.4f lines %.4f pages %.4f in copies %.4f\n",
			path, after.taken/before.taken, after.lineMisses/before.lineMisses, after.pageMisses/before.pageMisses, after.inCopies)
		img.Close()
	}
	return nil
}

func readRecords(ctx context.Context, path string) (map[uint64][]*profile.Function, error) {
	file, err := load.File(ctx, path)
	if err != nil {
		return nil, err
	}
	counted := file.Parts[0].Profile
	if counted == nil {
		return nil, fmt.Errorf("%s is not in Temper's format", path)
	}
	return counted.ByFunction(), nil
}

func readTruth(ctx context.Context, path, exact string) ([]function, error) {
	records, err := readRecords(ctx, exact)
	if err != nil {
		return nil, err
	}
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	program, err := lift.Survey(ctx, img)
	if err != nil {
		return nil, err
	}
	var ran []*lift.Function
	for i := range program.Functions {
		if f := &program.Functions[i]; f.Skip == lift.Eligible && records[f.Addr] != nil {
			ran = append(ran, f)
		}
	}
	graphs, err := program.Graphs(ctx, ran, lift.ForLayout)
	truth := make([]function, len(graphs))
	for i, g := range graphs {
		truth[i] = function{g, attach.SameBuild(g, records[g.Function.Addr])}
	}
	return truth, err
}

// overlap returns the share of edge weight on which a profile agrees with the truth, averaged over the functions
// by their true weight. A function that the profile lacks agrees on nothing.
func overlap(truth []function, records map[uint64][]*profile.Function) float64 {
	var agreed, all float64
	for _, f := range truth {
		inner := func(c *attach.Counts) (counts []float64, total float64) {
			for i, e := range f.Edges {
				if e.From != lift.Outside && e.To != lift.Outside {
					counts, total = append(counts, float64(c.Edges[i].Value)), total+float64(c.Edges[i].Value)
				}
			}
			return counts, total
		}
		exact, weight := inner(f.counts)
		all += weight
		if counts := attach.SameBuild(f.Graph, records[f.Function.Addr]); counts != nil {
			inferred, total := inner(counts)
			for i := range exact {
				agreed += min(exact[i], inferred[i]*weight/max(total, 1))
			}
		}
	}
	return agreed / all
}
