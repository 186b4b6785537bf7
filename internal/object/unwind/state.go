package unwind

// maxRules is how many registers can have a rule at once. Rows are copied and compared whole, so it is no more than
// x86-64 has columns. The conventions of AArch64 save at most 29 of its 128.
const maxRules = 33

// RuleKind says how to find a register's value in the caller.
type RuleKind uint16

// The kinds of rule, named as DWARF names them.
const (
	Unspecified RuleKind = iota
	Undefined
	SameValue
	Offset
	ValOffset
	Register
	Expression
	ValExpression
)

// Rule is one column of a row. Value is an offset in bytes, a register, or a handle for Frames.Expression.
type Rule struct {
	Column uint16
	Kind   RuleKind
	Value  int32
}

// CFA is the rule for the frame's address: Register + Offset, unless Expression is not zero.
type CFA struct {
	Offset     int32
	Expression int32 // a handle for Frames.Expression
	Register   uint8
}

// State is what a row says. States that say the same are equal.
type State struct {
	CFA      CFA
	ArgsSize int32 // bytes of arguments to pop before entering a landing pad
	// Signed says that the return address carries a signature, which an unwinder must check or remove.
	Signed bool

	count uint8
	rules [maxRules]Rule // those that are specified, by ascending column, and then zeros
}

// Rules returns the rules that are specified, by ascending column. They are the state's own memory.
func (s *State) Rules() []Rule { return s.rules[:s.count] }

// Rule returns the rule of a column.
func (s *State) Rule(column uint8) Rule {
	if i, found := s.find(uint16(column)); found {
		return s.rules[i]
	}
	return Rule{Column: uint16(column)}
}

// Set replaces the rule of a column, and reports whether there was room.
func (s *State) Set(rule Rule) bool {
	i, found := s.find(rule.Column)
	switch {
	case found && rule.Kind == Unspecified:
		copy(s.rules[i:], s.rules[i+1:s.count])
		s.count--
		s.rules[s.count] = Rule{}
	case found:
		s.rules[i] = rule
	case rule.Kind == Unspecified:
	case s.count == maxRules:
		return false
	default:
		copy(s.rules[i+1:], s.rules[i:s.count])
		s.rules[i] = rule
		s.count++
	}
	return true
}

// find returns where the rule of a column is, or belongs.
func (s *State) find(column uint16) (index int, found bool) {
	for i, rule := range s.Rules() {
		if rule.Column >= column {
			return i, rule.Column == column
		}
	}
	return int(s.count), false
}

// HasExpression reports whether any rule of the state is an expression.
func (s *State) HasExpression() bool {
	for _, rule := range s.Rules() {
		if rule.Kind >= Expression {
			return true
		}
	}
	return s.CFA.Expression != 0
}
