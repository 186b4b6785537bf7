package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/workload"
)

// exercise runs the training commands on a version of the application.
func (o *optimizer) exercise(ctx context.Context, replaced []replacement) (*run, error) {
	o.progress.Start("copying")
	v, err := o.app.version(ctx, o.stage, replaced)
	if err != nil {
		return nil, err
	}
	shell, err := o.stage.show(ctx, v)
	if err != nil {
		return nil, err
	}
	var turn *workload.Turn
	opened, err := o.stage.openedDuring(foreignModules(o.app), func() (err error) {
		turn, err = pipeline.Exercise(ctx, shell, o.opts.Training, o.stage.counts, o.progress)
		return err
	})
	if err != nil {
		return nil, o.stage.hide(err)
	}
	o.warn(pipeline.PlainWarnings(turn.Warnings...)...)
	r := newRun(o.app, o.stage, turn)
	r.addOpened(opened)
	return r, o.stage.retire(ctx)
}

// A counted is a module's part in the second run.
type counted struct {
	counter *pipeline.Counter
	// copy is the path of the counting copy, and offsets has the samples that fell in it.
	copy    string
	offsets map[uint64]uint64
	// executed counts instructions.
	executed float64
	// partial says that the counts miss most of what the module did in the first run, whose samples make up for it.
	partial bool
}

// count runs the training commands once more, with a counting copy of each module that has not been refused. It returns
// the modules that are still hot then.
func (o *optimizer) count(ctx context.Context, hot candidates, first *run) (candidates, error) {
	folder, err := pipeline.NewCountsFolder(o.scratch.Top())
	if err != nil {
		return nil, err
	}
	if _, isImage := o.app.(*unpacked); isImage {
		folder.Seen = countsInImage
	}
	replaced, err := o.makeCountingCopies(ctx, hot, folder)
	if err := cmp.Or(err, o.checkSelection()); err != nil || len(replaced) == 0 {
		return hot, err
	}

	o.stage.counts = folder
	defer func() { o.stage.counts = nil }()
	second, err := o.exercise(ctx, replaced)
	if is[*pipeline.TrainingError](err) || is[*workload.StepError](err) {
		return nil, &SecondRunError{err}
	}
	if err != nil {
		return nil, err
	}
	for _, c := range hot.taken() {
		c.counted.executed, err = c.counted.counter.Executed(ctx)
		if err != nil {
			return nil, err
		}
	}
	if hot.wasEmulated() {
		hot = first.dropSamples(hot)
	}
	if err := o.weighCounts(hot.taken(), first, second); err != nil {
		return nil, err
	}
	// If none is left to rewrite, the error should give the reason for each.
	if left := first.withoutCold(hot); len(left.taken()) > 0 {
		return left, nil
	}
	return hot, nil
}

func (o *optimizer) makeCountingCopies(
	ctx context.Context, hot candidates, folder *pipeline.CountsFolder,
) (replaced []replacement, err error) {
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
			return nil, err
		}
		if c.refusal == nil {
			c.counted = own
			c.chosen = c.chosen || len(o.selection.Only) > 0 // it has a function that was asked for
			replaced = append(replaced, replacement{c.module, own.copy})
		}
	}
	return replaced, nil
}

// ErrUnrepeatedTraining is the error of a training that leaves neither counts nor samples of its work.
var ErrUnrepeatedTraining = errors.New("the commands did far less when they ran a second time, to be counted, " +
	"and their first run gave too few samples to take the place of counts")

// weighCounts notes for each module whether the second run stands for the first.
func (o *optimizer) weighCounts(counted candidates, first, second *run) error {
	allDidLess := didFarLess(first.Cost.CPU, second.Cost.CPU)
	if allDidLess && first.total < someSamples {
		return ErrUnrepeatedTraining
	}
	var unrepeated []string
	for _, c := range counted {
		own := c.counted
		if c.onlyAt != "" && o.stage.canBind() != nil { // the original ran, and not the counting copy
			own.partial = true
			const format = "%s could not be counted, since it is loaded by its full path, so it rests on samples (%v)"
			o.warn(pipeline.Warning{Text: fmt.Sprintf(format, c.path, o.stage.canBind())})
			continue
		}
		again := second.seen.of(c.module)
		if again != nil {
			own.offsets = again.offsets
		}
		wasMissed := again == nil && own.executed > 0 // by the sampler alone
		own.partial = allDidLess || ranFarLess(c, again) && !wasMissed
		if own.partial && c.samples > luck {
			unrepeated = append(unrepeated, filepath.Base(c.path))
		}
	}
	if len(unrepeated) > 0 {
		const format = "the commands did far less in %s when they ran a second time, to be counted, " +
			"so the output rests on the samples of their first run and gains less"
		text := fmt.Sprintf(format, prose.FirstFew(unrepeated, 3))
		o.warn(pipeline.Warning{Cause: pipeline.UnrepeatedTraining, Text: text})
	}
	return nil
}

// trainingOf returns a module's counts, with the samples of the first run if those are needed.
func trainingOf(ctx context.Context, t *pipeline.Target, c *candidate) (*pipeline.Training, error) {
	own := c.counted
	if own == nil {
		return &pipeline.Training{}, nil
	}
	file, err := os.ReadFile(own.copy)
	if err := errors.Join(err, os.Remove(own.copy)); err != nil {
		return nil, err
	}
	training, err := own.counter.Read(ctx, t.Module, file, own.offsets)
	if err != nil {
		return nil, err
	}
	if training == nil {
		training = &pipeline.Training{}
	}
	if own.partial && c.samples > 0 {
		training.AddSamples(t.Module, c.file, c.offsets)
	}
	return training, nil
}

// SecondRunError says that the training failed on the counting copies, after it had passed on the originals.
type SecondRunError struct{ Err error }

func (e *SecondRunError) Error() string {
	return fmt.Sprintf("%v; the commands run twice, to be sampled and to be counted, and the first run passed", e.Err)
}

func (e *SecondRunError) Unwrap() error { return e.Err }
