package files

import (
	"bytes"
	"encoding/gob"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// Memo keeps small values between builds.
type Memo interface {
	Memo(key digest.Digest) ([]byte, bool)
	PutMemo(key digest.Digest, value []byte) error
}

// Recall decodes into value what Remember stored, and reports whether it could.
func Recall(memo Memo, key digest.Digest, value any) bool {
	data, ok := memo.Memo(key)
	return ok && gob.NewDecoder(bytes.NewReader(data)).Decode(value) == nil
}

// Remember stores a value. The key must change with the value's type.
func Remember(memo Memo, key digest.Digest, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return memo.PutMemo(key, data.Bytes())
}
