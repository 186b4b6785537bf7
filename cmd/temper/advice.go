package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/present/backtrace"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

// The library says what is wrong, and knows no flags. This file says what to do about it, in terms of the command's.

// advised returns an error of the library as the command shows it. It returns nil for nil.
func advised(err error) error {
	if e, ok := errors.AsType[*launch.WarnedError](err); ok { // the advice belongs before the warnings
		return launch.WithWarnings(advised(e.Err), e.Warnings)
	}
	if message := messageAboutFlags(err); message != "" {
		return errors.New(message)
	}
	if advice := adviceOn(err); advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}

// messageAboutFlags gives the whole message for an error whose very subject is an option, and otherwise nothing.
func messageAboutFlags(err error) string {
	switch {
	case errors.Is(err, pipeline.ErrUnknownFormat):
		return "--to must be one of " + listOf(temper.ProfileFormats())
	case errors.Is(err, pipeline.ErrNothingToMapBackTo):
		return "--profiled-binary needs the program to map back to; add --binary"
	case errors.Is(err, workload.ErrNoServer):
		return "--ready says when a server is up; add --serve"
	case errors.Is(err, pipeline.ErrLimitOnAll):
		return "--all copies every function, so it cannot keep to --max-growth"
	case errors.Is(err, pipeline.ErrDebugFileIgnored):
		return "--no-debug-file cannot go with --debug-file or --debug-output"
	case errors.Is(err, app.ErrNoImage):
		return "--mount and --user are for an image"
	case errors.Is(err, app.ErrNoImageForPlatform):
		return "--platform and --emulator are for an image; for anything else, write the emulator into the command"
	case errors.Is(err, app.ErrOneModule):
		return "--only-module and --skip-module are for a folder, an image or --system"
	}
	if e, ok := errors.AsType[*pipeline.WeightCountError](err); ok {
		return fmt.Sprintf("give one --weight for each file, or none; there are %d for %d", e.Weights, e.Profiles)
	}
	if e, ok := errors.AsType[*pipeline.WeightError](err); ok {
		return fmt.Sprintf("--weight must be a positive, finite number, not %v", e.Weight)
	}
	if e, ok := errors.AsType[*pipeline.NothingToCopyError](err); ok && e.Why == pipeline.NoneNamed {
		return e.Path + " has no function that can be copied among those that --only and --skip allow"
	}
	if e, ok := errors.AsType[*pipeline.NeedsProgramError](err); ok {
		message := e.Reason + "; name the program with --binary"
		if e.Likely != "" {
			message += fmt.Sprintf(", which may be %q", e.Likely)
		}
		return message
	}
	return ""
}

const undoTheirWork = "undo their work with --prepare, such as --prepare 'make clean'"

const countInstead = "count the program with temper optimize --train, whose command may name an emulator"

// adviceOn gives what follows an error's own message, if anything.
func adviceOn(err error) string {
	switch {
	case errors.Is(err, pipeline.ErrNoProfile), errors.Is(err, pipeline.ErrNothingToSave):
		return "give --train or --profile"
	case errors.Is(err, pipeline.ErrNothingToSetUp):
		return "give --train, or --compare with --run"
	case errors.Is(err, app.ErrUnrepeatedTraining):
		return undoTheirWork
	case errors.Is(err, app.ErrDebugFilesIntoImage):
		return "name a folder for the new ones with --debug-output"
	case errors.Is(err, app.ErrRootFolder):
		return "use --system"
	case errors.Is(err, counts.ErrEmpty), errors.Is(err, counts.ErrOtherFormat):
		return "give a file that a counting copy or --save-profile wrote"
	}
	if e, ok := errors.AsType[*foreign.NoEmulatorError](err); ok {
		return adviceOnEmulator(e)
	}
	if _, ok := errors.AsType[*compare.UntimedError](err); ok {
		return "leave out --min-gain to compare only their behaviour, or compare on a machine of that architecture"
	}
	if _, ok := errors.AsType[*record.ForeignError](err); ok {
		return "run this on a machine of that architecture, or " + countInstead
	}
	if _, ok := errors.AsType[*pipeline.NoDebugInfoError](err); ok {
		return "name it with --debug-file, or leave out --debug-output"
	}
	if e, ok := errors.AsType[*app.NothingToReplaceError](err); ok {
		return adviceOnRefusals(e)
	}
	if _, ok := errors.AsType[*app.OverlaidError](err); ok {
		return "run this outside temper run"
	}
	if _, ok := errors.AsType[*app.OutsideError](err); ok {
		return "--system can replace it"
	}
	if _, ok := errors.AsType[*app.OneUserError](err); ok {
		return "if its entry point changes to another user, give that one with --user"
	}
	if e, ok := errors.AsType[*app.ForeignProfileError](err); ok && e.Nameless {
		return "give what 'temper profile convert --to temper --binary MODULE -o MODULE.counts PROFILE' writes"
	}
	if e, ok := errors.AsType[*app.StaleError](err); ok {
		return adviceOnStaleModule(e)
	}
	if _, ok := errors.AsType[*app.SecondRunError](err); ok {
		return "undo its work with --prepare, or see with --skip-module whether one module's counting copy is the cause"
	}
	if e, ok := errors.AsType[*compare.GainError](err); ok { // of optimize; compare words its own
		return adviceOnGain(e)
	}
	if _, ok := errors.AsType[*workload.BusyError](err); ok {
		return "start a server with --serve, or end the command with wait"
	}
	if e, ok := errors.AsType[*workload.NotReadyError](err); ok && e.Ready == "" {
		return "say when it is up with --ready"
	}
	if _, ok := errors.AsType[*pipeline.GrowthError](err); ok {
		return "raise --max-growth"
	}
	if _, ok := errors.AsType[*pipeline.UncheckedGoError](err); ok {
		return "add --allow-unknown-go, or use temper optimize with --compare, which checks the output"
	}
	if e, ok := errors.AsType[*pipeline.NothingToCopyError](err); ok && e.Why == pipeline.NoneRan {
		return "choose others, or add --all"
	}
	if e, ok := errors.AsType[*pipeline.TrainingError](err); ok && !e.Status.NotStarted() {
		return "mend it, or add --train-ignore-status"
	}
	if e, ok := errors.AsType[*pipeline.IdleTrainingError](err); ok {
		return adviceOnIdleTraining(e)
	}
	if e, ok := errors.AsType[*gather.MismatchError](err); ok {
		return adviceOnMismatch(e)
	}
	if e, ok := errors.AsType[*locate.UnrelatedError](err); ok {
		const format = "name the file that %s was optimized into, or for an older build give what " +
			"'temper profile convert --to temper --binary %s -o OLD.counts PROFILE' writes, without --profiled-binary"
		return fmt.Sprintf(format, e.Program, e.Profiled)
	}
	if e, ok := errors.AsType[*backtrace.BaseError](err); ok {
		if e.HasBase {
			return "check --base"
		}
		return "if it is an address at run time, add --base"
	}
	return ""
}

// adviceOnRefusals gives the advice for the hottest module that has any.
func adviceOnRefusals(e *app.NothingToReplaceError) string {
	for _, r := range e.Refused {
		advice := adviceOn(r.Reason)
		switch {
		case advice != "" && len(e.Refused) == 1:
			return advice
		case advice != "":
			return "as for " + r.Path + ", " + advice
		}
	}
	if len(e.Refused) == 0 && e.Trained {
		return "see what the commands do with --train-output"
	}
	return ""
}

func adviceOnEmulator(e *foreign.NoEmulatorError) string {
	switch {
	case e.Named:
		return "--emulator starts only the entry point, so if that starts other programs, " +
			"name an emulator that follows execve, or give --profile"
	case e.InImage:
		return "name one with --emulator " + e.UsualEmulator() + " and not in the command, or give --profile"
	}
	return "name one in the command, as in '" + e.UsualEmulator() + " -L ROOT PROGRAM ARGS', " +
		"where ROOT holds the program's libraries"
}

func adviceOnStaleModule(e *app.StaleError) string {
	if e.MatchedPercent == 0 && !e.IsCounts {
		return "if that was an optimized copy, name its folder with --profiled-binary"
	}
	if e.MatchedPercent == 0 {
		return "profile this build"
	}
	return fmt.Sprintf("profile this build, or accept that share with --min-match %d%%", e.MatchedPercent)
}

func adviceOnGain(e *compare.GainError) string {
	const anyway = "; --min-gain none writes it all the same"
	if e.Result.Verdict == compare.NoDifference {
		return "more --rounds or a longer command will measure more finely" + anyway
	}
	return "train on input more like these commands, or keep the original" + anyway
}

func adviceOnIdleTraining(e *pipeline.IdleTrainingError) string {
	if e.Loaded != "" {
		return "--system, or optimizing the folder that has the library, replaces it however it is loaded"
	}
	switch e.Suspected {
	case pipeline.SelectionNotRun:
		return "give a command that runs the functions named by --only"
	case pipeline.ProgramNotRun:
		return "make the command run {}, and see what it does with --train-output"
	}
	return ""
}

func adviceOnMismatch(e *gather.MismatchError) string {
	const nameTheCopy = "if it was taken on an optimized copy, name that with --profiled-binary"
	const nameTheTwin = "the program has no symbols, so name an unstripped copy with --profiled-binary"
	accept := fmt.Sprintf(", or accept that share with --min-match %d%%", e.MatchedPercent())
	switch {
	case e.Doubt == locate.NoSymbols && e.Matched > 0:
		return nameTheTwin + accept
	case e.Doubt == locate.NoSymbols:
		return nameTheTwin
	case e.Matched > 0:
		return "profile this program" + accept
	case e.Doubt == locate.OtherID, e.Doubt == locate.OtherCode:
		const convert = "for an older build, give what 'temper profile convert --to temper --binary OLD -o " +
			"OLD.counts PROFILE' writes"
		if e.ProfiledNamed {
			return convert
		}
		return convert + "; for an optimized copy, or the same code under another build id, " +
			"name that file with --profiled-binary"
	case e.Doubt == locate.OtherName:
		return fmt.Sprintf("the addresses in %q fit the program, so if they are its own, add --profiled-binary %s",
			e.Recorded, e.Program)
	case e.Doubt == locate.Unproved:
		return fmt.Sprintf("if %q was a copy of the program, give --profiled-binary a copy that is named %q",
			e.Recorded, filepath.Base(e.Recorded))
	case e.Doubt == locate.Unwitnessed:
		return "if it is, add --profiled-binary " + e.Program
	case e.Doubt == locate.Emulated:
		return "samples of an emulator show nothing of what it runs, so use --train, whose command may name one"
	case e.Doubt == locate.Anonymous:
		return "most of it ran in anonymous memory, as a JIT's code does; " +
			"if the program moves its code to huge pages, take a longer recording with temper record, " +
			"which follows that"
	case e.IsCounts, e.ProfiledNamed:
		return "profile this program"
	}
	return "profile this program; " + nameTheCopy + "; if its libraries take all the time, optimize their folder"
}

// adviseOnRefusal says what would let Temper take a module, if anything would.
func adviseOnRefusal(r *temper.Refusal) {
	if r.Err != nil {
		r.Refused = advised(r.Err).Error()
	}
}

// advisedWarnings returns warnings of the library as the command shows them, in JSON too.
func advisedWarnings(warnings []temper.Warning) (shown []temper.Warning) {
	for _, w := range warnings {
		shown = append(shown, temper.Warning{Cause: w.Cause, Text: wordWarning(w)})
	}
	return shown
}

func wordWarning(w temper.Warning) string {
	switch w.Cause {
	case temper.ThinProfile:
		return w.Text + "; more samples, or --train, will gain more"
	case temper.ProfiledFileReplaced:
		return w.Text + "; --save-profile keeps counts that need no such file"
	case temper.HotModuleOutside:
		return w.Text + "; --system can replace it where it is"
	case temper.SampledEmulator:
		return w.Text + "; " + countInstead
	case temper.UnrepeatedTraining:
		return w.Text + "; " + undoTheirWork
	}
	return w.Text
}

func reportWording() temper.ReportWording {
	return temper.ReportWording{Only: "--only", Skip: "--skip", Train: "--train", Warning: wordWarning}
}
