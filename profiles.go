package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/load"
)

// ProfileDescription gives a profile's totals, its modules and its hottest functions.
type ProfileDescription = digest.Digest

// DescribeProfile sums up a profile of any format, without its program.
func DescribeProfile(ctx context.Context, pathOrURL string) (*ProfileDescription, error) {
	file, err := load.File(ctx, load.NewSource(pathOrURL))
	if err != nil {
		return nil, err
	}
	return digest.Of(file), nil
}
