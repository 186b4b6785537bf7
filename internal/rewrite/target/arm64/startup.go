package arm64

import (
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/internal/rewrite/target/startup"
)

// CountingRoutine returns the routine with which a counting copy starts.
func (Target) CountingRoutine(spec hook.Spec) target.Routine {
	return startup.Assemble(&machine{afterLoader: spec.AfterLoader}, linux(), spec)
}

func linux() startup.Linux {
	return startup.Linux{
		Numbers: [...]int64{
			startup.SysWrite:          64,
			startup.SysClose:          57,
			startup.SysMmap:           222,
			startup.SysMunmap:         215,
			startup.SysPread64:        67,
			startup.SysOpenat:         56,
			startup.SysPrlimit64:      261,
			startup.SysRtSigprocmask:  135,
			startup.SysIoctl:          29,
			startup.SysFtruncate:      46,
			startup.SysRtSigtimedwait: 137,
			startup.SysFstatfs:        44,
			startup.SysFallocate:      47,
			startup.SysGetpid:         172,
			startup.SysGetdents64:     61,
			startup.SysRenameat2:      276,
			startup.SysUmask:          166,
			startup.SysGeteuid:        175,
			startup.SysNewfstatat:     79,
		},
		Directory: 0o40000,
		NoFollow:  0o100000,
		Links:     startup.Member{At: 20, Size: 4},
		Owner:     startup.Member{At: 24, Size: 4},
	}
}
