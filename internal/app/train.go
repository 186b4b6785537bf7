package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/workload"
)

// findHot runs the training commands on the application as it is, and returns the modules that may be hot.
func (o *optimizer) findHot(ctx context.Context) (hot candidates, _ *workload.Turn, _ error) {
	seen, total, turn, err := o.exercise(ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range seen {
		o.mapped = append(o.mapped, c.module)
		if c.mayBeHot(total) {
			hot = append(hot, c)
		}
	}
	return hot, turn, nil
}

// exercise runs the training commands on a version of the application, and returns what [sampled] does.
func (o *optimizer) exercise(
	ctx context.Context, replaced []replacement,
) (seen candidates, total uint64, _ *workload.Turn, _ error) {
	o.progress.Start("copying")
	v, err := o.app.version(ctx, o.stage, replaced)
	if err != nil {
		return nil, 0, nil, err
	}
	shell, err := o.stage.show(ctx, v)
	if err != nil {
		return nil, 0, nil, err
	}
	turn, err := pipeline.Exercise(ctx, shell, o.opts.Training, o.stage.counts, o.progress)
	if err != nil {
		return nil, 0, nil, err
	}
	o.warn(pipeline.PlainWarnings(turn.Warnings...)...)
	seen, total = sampled(o.app, o.stage, turn)
	return seen, total, turn, o.stage.retire(ctx)
}

// A counted is a module's part in the training.
type counted struct {
	counter *pipeline.Counter
	// copy is the path of the counting copy, and offsets has the samples that fell in it.
	copy    string
	offsets map[uint64]uint64
}

// count runs the training commands once more, with a counting copy of each module that has not been refused. It returns
// their counts by path. It returns none if the commands then did next to nothing, as make does when all is up to date.
func (o *optimizer) count(ctx context.Context, hot candidates, first *workload.Turn) (map[string]*counted, error) {
	folder, err := pipeline.NewCountsFolder(o.scratch.Top())
	if err != nil {
		return nil, err
	}
	if _, isImage := o.app.(*unpacked); isImage {
		folder.Seen = countsInImage
	}
	all, replaced, err := o.makeCountingCopies(ctx, hot, folder)
	if err != nil || len(replaced) == 0 {
		return nil, err
	}
	if err := o.checkSelection(); err != nil {
		return nil, err
	}

	o.stage.counts = folder
	defer func() { o.stage.counts = nil }()
	seen, _, second, err := o.exercise(ctx, replaced)
	if is[*pipeline.TrainingError](err) || is[*workload.StepError](err) {
		return nil, &SecondRunError{err}
	}
	if err != nil {
		return nil, err
	}
	if didFarLess(first.Cost.CPU, second.Cost.CPU) {
		const text = "the commands did far less when they ran a second time, to be counted, " +
			"so the output rests on the samples of their first run and gains less"
		o.warn(pipeline.Warning{Cause: pipeline.UnrepeatedTraining, Text: text})
		return nil, nil
	}
	for _, c := range seen {
		if own := all[c.path]; own != nil {
			own.offsets = c.offsets
		}
	}
	return all, nil
}

// didFarLess allows for a first run that had to fill caches, and for the noise of short ones.
func didFarLess(first, second time.Duration) bool {
	return first > 200*time.Millisecond && second < first/5
}

func (o *optimizer) makeCountingCopies(
	ctx context.Context, hot candidates, folder *pipeline.CountsFolder,
) (all map[string]*counted, replaced []replacement, err error) {
	all = map[string]*counted{}
	for _, c := range hot.taken() {
		own := &counted{}
		c.refusal, err = o.workOn(ctx, c.module, func(t *pipeline.Target, progress pipeline.Progress) error {
			if _, err := pipeline.CheckGoRelease(t.Module, o.opts.AllowsUnknownGo()); err != nil {
				return err
			}
			file, counter, err := folder.CountingCopy(ctx, t, progress)
			if err != nil {
				return err
			}
			own.counter = counter
			own.copy, err = o.keep(file)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		if c.refusal == nil {
			all[c.path] = own
			replaced = append(replaced, replacement{c.module, own.copy})
		}
	}
	return all, replaced, nil
}

// taken returns the candidates that have not been refused so far.
func (cs candidates) taken() candidates {
	return slices.DeleteFunc(slices.Clone(cs), func(c *candidate) bool { return c.refusal != nil })
}

// trainingOf returns a module's counts. If it has none, as when the second run did not get to it, samples stand in.
func trainingOf(ctx context.Context, t *pipeline.Target, c *candidate, own *counted) (*pipeline.Training, error) {
	if own != nil {
		file, err := os.ReadFile(own.copy)
		if err := errors.Join(err, os.Remove(own.copy)); err != nil {
			return nil, err
		}
		training, err := own.counter.Read(ctx, t.Module, file, own.offsets)
		if err != nil || training != nil {
			return training, err
		}
	}
	if c.samples == 0 {
		return &pipeline.Training{}, nil
	}
	return pipeline.Sampled(t.Module, c.file, c.offsets), nil
}

// SecondRunError says that the training failed on the counting copies, after it had passed on the originals.
type SecondRunError struct{ Err error }

func (e *SecondRunError) Error() string {
	return fmt.Sprintf("%v; the commands run twice, to be sampled and to be counted, and the first run passed", e.Err)
}

func (e *SecondRunError) Unwrap() error { return e.Err }
