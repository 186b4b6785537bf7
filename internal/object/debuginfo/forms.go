package debuginfo

import "github.com/temper-opt/temper/internal/base/wire"

// form says how an attribute is encoded.
type form uint64

const (
	formAddr             form = 0x01
	formBlock2           form = 0x03
	formBlock4           form = 0x04
	formData2            form = 0x05
	formData4            form = 0x06
	formData8            form = 0x07
	formString           form = 0x08
	formBlock            form = 0x09
	formBlock1           form = 0x0a
	formData1            form = 0x0b
	formFlag             form = 0x0c
	formSigned           form = 0x0d
	formStringOffset     form = 0x0e
	formUnsigned         form = 0x0f
	formRefAddr          form = 0x10
	formRef1             form = 0x11
	formRef2             form = 0x12
	formRef4             form = 0x13
	formRef8             form = 0x14
	formRefUnsigned      form = 0x15
	formSectionOffset    form = 0x17
	formExpression       form = 0x18
	formFlagPresent      form = 0x19
	formStringIndex      form = 0x1a
	formAddrIndex        form = 0x1b
	formRefSup4          form = 0x1c
	formStringSup        form = 0x1d
	formData16           form = 0x1e
	formLineStringOffset form = 0x1f
	formRefSignature     form = 0x20
	formImplicit         form = 0x21
	formLocationsIndex   form = 0x22
	formRangesIndex      form = 0x23
	formRefSup8          form = 0x24
	formStringIndex1     form = 0x25
	formStringIndex2     form = 0x26
	formStringIndex3     form = 0x27
	formStringIndex4     form = 0x28
	formAddrIndex1       form = 0x29
	formAddrIndex2       form = 0x2a
	formAddrIndex3       form = 0x2b
	formAddrIndex4       form = 0x2c

	// GNU's forms for what dwz moved to a supplementary file.
	formRefSupplementary    form = 0x1f20
	formStringSupplementary form = 0x1f21
)

// skip steps over a value, and reports whether its form is known and all its bytes are there.
func skip(r *wire.Reader, kind form) bool {
	switch kind {
	case formFlagPresent, formImplicit:
	case formData1, formFlag, formRef1, formStringIndex1, formAddrIndex1:
		r.Bytes(1)
	case formData2, formRef2, formStringIndex2, formAddrIndex2:
		r.Bytes(2)
	case formStringIndex3, formAddrIndex3:
		r.Bytes(3)
	case formData4, formStringOffset, formRefAddr, formRef4, formSectionOffset, formRefSup4, formStringSup,
		formLineStringOffset, formStringIndex4, formAddrIndex4, formRefSupplementary, formStringSupplementary:
		r.Bytes(4)
	case formAddr, formData8, formRef8, formRefSignature, formRefSup8:
		r.Bytes(8)
	case formData16:
		r.Bytes(16)
	case formSigned, formUnsigned, formRefUnsigned, formStringIndex, formAddrIndex, formLocationsIndex,
		formRangesIndex:
		r.Unsigned()
	case formString:
		r.CString()
	case formBlock1:
		r.Bytes(r.Fixed(1))
	case formBlock2:
		r.Bytes(r.Fixed(2))
	case formBlock4:
		r.Bytes(r.Fixed(4))
	case formBlock, formExpression:
		r.Bytes(r.Unsigned())
	default:
		return false
	}
	return !r.Failed()
}
