package stale

import "github.com/zeebo/xxh3"

// Profiles store the results of mix and hashText, so neither may change.

func mix(hash, v uint64) uint64 {
	hash = (hash ^ v) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// hashText is never zero, which stands for no name.
func hashText(text string) uint32 { return uint32(xxh3.HashString(text)) | 1 }

// hashName is zero for an empty name.
func hashName(name string) uint32 {
	if name == "" {
		return 0
	}
	return hashText(name)
}

// hashOf is never zero, which stands for no key.
func hashOf(values ...uint32) (hash uint64) {
	for _, v := range values {
		hash = mix(hash+1, uint64(v))
	}
	return hash | 1
}

// keyIf returns key if a block has a feature, and zero if the feature is zero.
func keyIf(feature uint32, key uint64) uint64 { return key * uint64(min(feature, 1)) }
