package lift

import (
	"fmt"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// A patcher overwrites the entry of a function while the program runs. Direct calls go to the copy and would miss that.

// refusePatchers refuses a program that imports or links a known patcher.
func (p *Program) refusePatchers() error {
	name := p.nativePatcher()
	if name == "" && p.Go != nil {
		name = p.goPatcher()
	}
	if name == "" {
		return nil
	}
	return fmt.Errorf("uses %s, which patches functions at run time and would miss their copies; "+
		"build it without that", name)
}

func (p *Program) goPatcher() string {
	modules := []string{
		"github.com/agiledragon/gomonkey", "bou.ke/monkey", "github.com/bouk/monkey", "github.com/go-kiss/monkey",
		"github.com/cch123/supermonkey", "github.com/bytedance/mockey", "github.com/undefinedlabs/go-mpatch",
		"github.com/brahma-adshonor/gohook", "github.com/tencent/goom", "github.com/pboyd/redefine",
	}
	for i := range p.Go.Funcs {
		name := p.Go.Name(&p.Go.Funcs[i])
		for _, module := range modules {
			if rest, found := strings.CutPrefix(name, module); found && strings.IndexAny(rest, "./") == 0 {
				return module
			}
		}
	}
	return ""
}

func (p *Program) nativePatcher() string {
	patchers := []struct{ name, symbol string }{
		{"funchook", "funchook_install"},
		{"subhook", "subhook_install"},
		{"Dobby", "DobbyHook"},
		{"Frida's interceptor", "gum_interceptor_replace"},
		{"Frida's interceptor", "gum_interceptor_attach"},
		{"Substrate", "MSHookFunction"},
		{"PolyHook", "_ZN3PLH9x64Detour"},
		{"SafetyHook", "_ZN10safetyhook10InlineHook"},
		{"mockcpp", "_ZN7mockcpp7ApiHook"},
		{"retour", "_ZN6retour"},
		{"injectorpp", "_ZN10injectorpp"},
	}
	for _, symbols := range [][]elfimage.Symbol{p.Image.DynSymbols, p.Image.Symbols} {
		for i := range symbols {
			for _, patcher := range patchers {
				if strings.HasPrefix(symbols[i].Name, patcher.symbol) {
					return patcher.name
				}
			}
		}
	}
	return ""
}
