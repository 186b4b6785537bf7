package generator

// Every function has the variables a, b, x and y. support/prelude.h defines the other names that the patterns use.

func valuePatterns() []string {
	return []string{
		"$variable", "$number", "($variable + $number)", "($variable ^ $variable >> $small)",
		"($variable * $number + $variable)", "($variable / ($variable | 1))", "($variable << ($variable & 31))",
		"($variable < $variable ? $variable : $number)", "(per_thread + $variable)", "mix($variable + $variable)",
	}
}

func conditionPatterns() []string {
	return []string{
		"$value & 4", "$value % $small == 0", "$value < $value", "$value % 3 != 0 && $value & 1",
		"(int64_t)($value - $variable) < 0", "unseen", "$seldom",
	}
}

func seldomPatterns() []string {
	return []string{
		"mix($variable + round_number) % 37 == 0",
		"unseen && mix($variable + round_number) % 11 == 0",
		"__builtin_expect(unseen && mix($variable + round_number) % 7 == 0, 0)",
	}
}

func simpleStatements(language Language) []string {
	common := []string{
		"$variable += $value;",
		"per_thread ^= $value;",
		"note('.', $value);",
		"$variable ^= $callee($value, $value);",
		"$variable += $callee($value, $value);",
		"$variable += $leaf($value, $value);",
		"$variable ^= hide_function($condition ? $callee : $callee)($value, $value);",
		"$variable += $wrapper($value, $value);",
		"$variable += hide_function($seldom ? $callee : $wrapper)($value, $value);",
		"$variable += $reader(cell($value, $seldom));",
		"$variable += sum_of(3, (u64)$value, (double)($value & 255), (u64)$value);",
		"$variable += sum_of(9, a, 1.0, b, 2.0, x, 3.0, y, 4.0, $leaf($value, $value));",
		"if ($seldom) count_frames();",
		"if ($seldom) $exit($value, $value);",
	}
	if language == C {
		return common
	}
	return append(common, "if ($seldom) throw Failure{$value};", "if ($seldom) throw Refusal($value);")
}

func returnStatements() []string {
	return []string{"if ($condition) return $value;", "if ($condition) return $callee($value, $value);"}
}

func compoundStatements(language Language) []string {
	common := []string{
		"if ($condition) {\n$block\n}",
		"if ($condition) {\n$block\n} else {\n$block\n}",
		"for (u64 i = $value % $small + 1; i > 0; i--) {\n$variable += i;\n$block\n}",
		"switch (($value & reach) % 9) {\n$denseCases\n}",
		"switch (mix($value) & 7) {\n$denseCases\n}",
		"switch (sparse_label($value & reach)) {\n$sparseCases\n}",
		"{\nu64 count = $value % 40 + 1, array[count];\nfill(array, count, $value);\n$block\nx += array[y % count];\n}",
		"{\nu64 count = $value % 9 + 1, *array = (u64 *)__builtin_alloca(count * 8);\nfill(array, count, $value);\n" +
			"$block\ny += array[x % count];\n}",
	}
	if language == C {
		return append(common, "{\n__attribute__((cleanup(clean_up))) u64 held = $value;\n$block\n}")
	}
	const (
		try     = "{\nsigjmp_buf *outer = jump_target;\ntry {\n$block\nx ^= $callee($value, $value);\n"
		handler = " {\njump_target = outer;\nScope scope($value);\n"
		end     = "\n}\n}"
	)
	return append(common,
		"{\nScope scope($value);\n$block\n}",
		"{\nScope first($value);\n$statement\nScope second($value);\n$statement\n}",
		try+"} catch (const Failure &failure)"+handler+"note('c', failure.value);\n$statement"+end,
		try+"} catch (...)"+handler+"note('r', $value);\nif ($condition) throw;"+end,
		try+"} catch (const Refusal &refusal)"+handler+"if ($condition) throw Failure{refusal.value};\n"+
			"} catch (const Failure &)"+handler+"$statement"+end,
	)
}

// leafPatterns are small enough to be inlined into a copy.
func leafPatterns() []string {
	const start = "LINKED OPAQUE u64 ${self}(u64 a, u64 b) {\nu64 x = a ^ $number, y = b;\n"
	return []string{
		start + "return $value;\n}",
		start + "if (b % 16 == 0) return $value;\nreturn $value + a;\n}",
		start + "if (__builtin_expect(a % 32 == 1, 0)) count_frames();\nreturn $value;\n}",
		start + "per_thread += $value;\nreturn x;\n}",
	}
}

// wrapperPatterns are small functions that call leaves and each other, so that inlined calls nest and have ways out.
func wrapperPatterns(language Language) []string {
	const (
		start    = "LINKED OPAQUE u64 ${self}(u64 a, u64 b) {\nu64 x = a ^ $number, y = b;\n"
		ifRarely = "if (__builtin_expect(unseen && $value % 5 == 0, 0)) "
	)
	common := []string{
		start + "return $callee($value, $value) + $value;\n}",
		start + "per_thread ^= $value;\nreturn $callee($value, $value);\n}",
		start + ifRarely + "return $callee($value, $value);\nreturn $value;\n}",
		start + "x += $callee($value, $value);\n" + ifRarely + "count_frames();\nreturn x + $value;\n}",
		start + "if ($seldom) $exit($value, $value);\nreturn $leaf($value, $value) ^ y;\n}",
		start + "return $reader(cell($value, $seldom)) + $value;\n}",
		start + "return hide_function($seldom ? $leaf : $callee)($value, $value);\n}",
		start + "volatile u64 kept[3] = {x, y, $value};\n" + ifRarely + "per_thread += a;\nreturn kept[b % 3];\n}",
	}
	if language == C {
		return common
	}
	return append(common,
		start+"if ($seldom) throw Failure{$value};\nreturn $callee($value, $value) + 1;\n}",
		start+ifRarely+"{\nScope scope($value);\nx += $callee($value, $value);\n}\nreturn x;\n}",
	)
}

// readerPatterns are leaves that fault when they are given the forbidden page.
func readerPatterns() []string {
	const start = "LINKED OPAQUE u64 ${self}(const volatile u64 *p) {\n"
	return []string{
		start + "return *p * $number;\n}",
		start + "u64 value = *p;\nreturn value & 1 ? value >> $small : value + $number;\n}",
	}
}

func functionAttributes() []string {
	return []string{
		"", "", "OPAQUE ", "OPAQUE ", "OPAQUE __attribute__((cold)) ", "__attribute__((hot, aligned(64))) ",
	}
}

const (
	variables = "u64 x = a ^ $number, y = b + $number;\n"
	header    = "LINKED ${attributes}u64 ${self}(u64 a, u64 b) {\n" + variables + "if (--fuel < 0) return x;\n"

	exitPattern = "LINKED OPAQUE __attribute__((cold, noreturn)) void ${self}(u64 a, u64 b) {\n" + variables +
		"$variable += $leaf($value, $value);\nleave($value);\n}"

	virtualPattern = "struct ${self}_first : Shape {\nu64 area(u64 a, u64 b) const override {\n" + variables +
		"$body\nreturn $value;\n}\n};\n" +
		"struct ${self}_second : Padding, Shape {\nu64 area(u64 a, u64 b) const override {\n" + variables +
		"$block\nreturn $value + pad();\n}\n};\n" +
		header + "static ${self}_first first;\nstatic ${self}_second second;\n" +
		"const Shape *shape = &first;\nif ($condition) shape = &second;\nreturn HIDE(shape)->area($value, $value);\n}"
)

func functionPatterns() []string {
	const (
		byAddress = "static const void *const steps[] = {&&first, &&second, &&third, &&fourth};\n" +
			"#define NEXT if (left-- == 0) return x ^ y; goto *steps[mix(x + left) & reach & 3]\n"
		byOffset = "static const step steps[] = {STEP(first), STEP(second), STEP(third), STEP(fourth)};\n" +
			"#define NEXT if (left-- == 0) return x ^ y; goto *LABEL(steps[mix(y + left) & 3])\n"
		interpreter = "u64 left = $small;\nNEXT;\nfirst: {\n$block\n}\nNEXT;\nsecond: {\n$block\n}\n" +
			"third: {\n$block\n}\nNEXT;\nfourth: {\n$block\n}\nNEXT;\n#undef NEXT\n}"
	)
	return []string{
		header + "$body\nreturn x ^ y;\n}",
		header + "$body\nreturn $value + a;\n}",
		header + "$body\nreturn $callee(x, y);\n}",
		header + "static const function table[] = {$callee, $callee, $callee};\n$body\nreturn table[x % 3](y, a);\n}",
		header + byAddress + interpreter,
		header + byOffset + interpreter,
		// Only volatile variables, and those that have not changed, have a value after a longjmp.
		"LINKED OPAQUE u64 ${self}(u64 first, u64 second) {\nif (--fuel < 0) return first;\n" +
			"sigjmp_buf here, *volatile outer = jump_target;\nvolatile u64 result = first;\n" +
			"if (sigsetjmp(here, 0) == 0) {\njump_target = &here;\nu64 a = first, b = second;\n" + variables +
			"$sealedBody\nresult = x ^ y;\n} else {\ncount_frames();\n}\n" +
			"jump_target = outer;\nreturn result + second;\n}",
	}
}
