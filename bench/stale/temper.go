package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/temper-opt/temper/bench/grade"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

func (f *folder) measureTemper(ctx context.Context, s form) (row, error) {
	r := row{pair: f.name, tool: "Temper", form: s}
	program, fresh, stale := "new"+string(s), "out/temper.fresh"+string(s), "out/temper.stale"+string(s)
	log.Printf("%s: Temper optimizes %s", f.name, program)
	truth, err := grade.ReadTruth(ctx, f.path(program), f.path(countsOf("measure", s)))
	if err != nil {
		return r, err
	}
	r.original = truth.Original().Taken
	// The profiles take turns, so that a drift of the machine's speed falls on both.
	for range f.runs {
		if err := f.optimize(ctx, &r.fresh, program, countsOf("new", s), fresh); err != nil {
			return r, err
		}
		if err := f.optimize(ctx, &r.stale, program, countsOf("old", s), stale); err != nil {
			log.Printf("%s: %v", f.name, err)
			r.refused = true
			break
		}
	}
	if r.fresh.Figures, err = f.gradeCopies(ctx, truth, fresh); err != nil {
		return r, err
	}
	if r.refused {
		return r, os.RemoveAll(f.path(stale))
	}
	r.stale.Figures, err = f.gradeCopies(ctx, truth, stale)
	return r, err
}

// optimize runs Temper once, and notes its time and what it says of the profile.
func (f *folder) optimize(ctx context.Context, o *outcome, program, profile, out string) error {
	began := time.Now()
	output, err := f.execute(ctx, f.temper, "optimize", program, "-o", out, "--profile", profile, "--json")
	if err != nil {
		return err
	}
	o.walls = append(o.walls, time.Since(began))
	var summary struct{ Profile struct{ Match *match } }
	err = json.Unmarshal(output, &summary)
	o.match = summary.Profile.Match
	return err
}

// gradeCopies checks Temper's output, and grades it by where its map of origins puts each block.
func (f *folder) gradeCopies(ctx context.Context, truth *grade.Truth, program string) (grade.Figures, error) {
	if err := f.check(ctx, program); err != nil {
		return grade.Figures{}, err
	}
	img, err := elfimage.Open(f.path(program))
	if err != nil {
		return grade.Figures{}, err
	}
	defer img.Close()
	return truth.Optimized(img)
}
