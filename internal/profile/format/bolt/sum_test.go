package bolt

import (
	"errors"
	"strings"
	"testing"
)

func TestFdataSum(t *testing.T) {
	for name, test := range map[string]struct {
		files []string
		want  string
	}{
		"all that BOLT uses is kept": {
			[]string{
				"1 f 2 0 libc.so 9 1 5\n4 f 8 3 [heap] 0 2\n",
				"1 f  2 0 libc.so 9 2 6\r\n1 a\\ b 0 1 f 0 0 1\n4 f 8 3 [heap] 0 3",
			},
			"1 a\\ b 0 1 f 0 0 1\n1 f 2 0 libc.so 9 3 11\n4 f 8 3 [heap] 0 5\n",
		},
		"headers in either order": {
			[]string{"boltedcollection\nno_lbr cycles\n1 f 2 5\n", "no_lbr cycles\nboltedcollection\n1 f 2 1\n"},
			"no_lbr cycles\nboltedcollection\n1 f 2 6\n",
		},
		"only some are mapped back": {
			[]string{"boltedcollection\n1 f 2 1 f 4 0 1\n", "1 f 2 1 f 4 0 1\n"},
			"1 f 2 1 f 4 0 2\n",
		},
		"counts stay signed": {
			[]string{"1 f 2 1 f 4 0 9223372036854775807\n", "1 f 2 1 f 4 0 1\n"}, "1 f 2 1 f 4 0 9223372036854775807\n",
		},
	} {
		sum := NewFdataSum()
		var err error
		for _, file := range test.files {
			err = errors.Join(err, sum.Add(strings.NewReader(file)))
		}
		var got strings.Builder
		err = errors.Join(err, sum.Write(&got))
		if err != nil || got.String() != test.want {
			t.Errorf("%s: got %q, %v", name, &got, err)
		}
	}
}
