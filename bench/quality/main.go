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

	"github.com/temper-opt/temper/bench/grade"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: quality PROGRAM EXACT-COUNTS FILE...")
	}
	if err := report(context.Background(), os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func report(ctx context.Context, program, exact string, files []string) error {
	truth, err := grade.ReadTruth(ctx, program, exact)
	if err != nil {
		return err
	}
	before := truth.Original()
	for _, path := range files {
		img, err := elfimage.Open(path)
		if err != nil {
			records, err := grade.ReadRecords(ctx, path)
			if err != nil {
				return err
			}
			fmt.Printf("%s: overlap %.4f\n", path, truth.Overlap(records))
			continue
		}
		after, err := truth.Optimized(img)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		fmt.Printf("%s: taken %.4f calls %.4f lines %.4f pages %.4f in copies %.4f\n",
			path, after.Taken/before.Taken, after.Calls/before.Calls, after.LineMisses/before.LineMisses,
			after.PageMisses/before.PageMisses, after.InCopies)
		img.Close()
	}
	return nil
}
