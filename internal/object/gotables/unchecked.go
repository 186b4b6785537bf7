package gotables

import (
	"errors"
	"fmt"
)

// checkNothingIsNew looks, in a release whose source has not been read, for what a rewrite would not keep right.
func (m *Module) checkNothingIsNew() error {
	if !m.Unchecked {
		return nil
	}
	for _, check := range []func() error{m.checkOtherFields, m.checkKindsOfTable, m.checkBuckets} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkOtherFields shows that no unknown field points into the table, which is about to move.
func (m *Module) checkOtherFields() error {
	end := m.textSections
	if s := m.img.Section(".go.module"); s != nil && s.Addr == m.Addr { // only this gives the module's size
		end = max(end, min(Field(s.Size/wordSize), m.fieldsInFile()))
	}
	for f := EndText + 1; f < end; f++ {
		if addr := m.Pointer(f); f != m.FuncData && m.Table.Start < addr && addr < m.Table.End {
			return fmt.Errorf("word %d of the module is an unknown pointer into the function table", f)
		}
	}
	return nil
}

// checkKindsOfTable shows that compiled code has only the known pcdata and funcdata.
// Another kind might hold offsets in the function, as inline trees do, and those would be wrong in a copy.
func (m *Module) checkKindsOfTable() error {
	const knownPCData, knownFuncData = 5, 8
	for i := range m.Funcs {
		f := &m.Funcs[i]
		hasMore := field(f.Record, funcPCDataCount) > knownPCData || f.Record[funcDataCount] > knownFuncData
		if hasMore && !f.IsAssembly() {
			return fmt.Errorf("the function at %#x has an unknown kind of pcdata or funcdata", f.Entry)
		}
	}
	return nil
}

// checkBuckets shows that findfunctab has the shape in which it will be written again:
// each stretch of code leads to the function at its start, unless that is further on than a byte can say.
func (m *Module) checkBuckets() error {
	const stretch, furthest = BucketSize / SubBuckets, 255
	mismatch := errors.New("findfunctab does not lead to the functions")
	buckets := m.img.From(m.Pointer(Buckets))
	for n, pc := 0, m.Code.Start; pc < m.Code.End; n, pc = n+1, pc+stretch {
		at := n / SubBuckets * BucketEntrySize
		if at+BucketEntrySize > len(buckets) {
			return mismatch
		}
		step := buckets[at+4+n%SubBuckets]
		first := int(field(buckets, at)) + int(step)
		if first >= len(m.Funcs) || m.Funcs[first].Entry > pc {
			return mismatch
		}
		if first+1 < len(m.Funcs) && m.Funcs[first+1].Entry < pc && step != furthest {
			return mismatch
		}
	}
	return nil
}
