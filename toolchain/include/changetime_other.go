//go:build !linux && !darwin

package include

import "io/fs"

func changeTime(info fs.FileInfo) int64 {
	return info.ModTime().UnixNano()
}
