package ninjalog

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"unsafe"
)

// logFile is a file that grows by whole records. Other processes may append to
// it or replace it meanwhile: CMake runs ninja's tools while it regenerates,
// and a step may start a build in its own folder.
type logFile struct {
	path string
	out  *os.File
	// seen and size are the file as we last read or wrote it. seen is nil if
	// there was none.
	seen fs.FileInfo
	size int64
	// abandoned is set once writing has failed and the file is gone.
	abandoned bool
}

// read returns the content, aligned for 32-bit words.
func (f *logFile) read() ([]byte, error) {
	f.close()
	f.seen, f.size = nil, 0
	in, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	words := make([]uint32, info.Size()/4+1)
	data := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), info.Size())
	n, err := io.ReadFull(in, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	f.seen, f.size = info, int64(n)
	return data[:n], nil
}

// changed reports whether somebody else has touched the file.
func (f *logFile) changed() bool {
	info, err := os.Stat(f.path)
	if err != nil || f.seen == nil {
		return err == nil || f.seen != nil
	}
	return !os.SameFile(info, f.seen) || info.Size() != f.size
}

// append writes records with one call, after the header if the file is new.
func (f *logFile) append(header string, records []byte) error {
	if f.out == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	if f.size == 0 {
		records = append([]byte(header), records...)
	}
	n, err := f.out.Write(records)
	f.size += int64(n)
	return err
}

func (f *logFile) open() error {
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE
	out, err := os.OpenFile(f.path, flags, 0o666)
	if errors.Is(err, fs.ErrPermission) {
		// After "sudo ninja install" the file is root's, but the folder is ours.
		if data, readErr := f.read(); readErr == nil && f.replace(data) == nil {
			out, err = os.OpenFile(f.path, flags, 0o666)
		}
	}
	if err != nil {
		return err
	}
	f.out = out
	if f.seen, err = out.Stat(); err == nil {
		f.size = f.seen.Size()
	}
	return err
}

// replace gives the file new content, all at once.
func (f *logFile) replace(data []byte) error {
	f.close()
	temporary := f.path + ".recompact"
	_ = os.Remove(temporary)
	err := os.WriteFile(temporary, data, 0o666)
	if err == nil {
		keepOwner(temporary, f.seen)
		err = os.Rename(temporary, f.path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	f.seen, _ = os.Stat(f.path)
	f.size = int64(len(data))
	return nil
}

// remove leaves no record in the file, or fails.
func (f *logFile) remove() error {
	f.close()
	err := os.Remove(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		if _, statErr := os.Lstat(f.path); statErr == nil {
			return os.Truncate(f.path, 0)
		}
	}
	f.seen, f.size = nil, 0
	return nil
}

func (f *logFile) close() {
	if f.out != nil {
		_ = f.out.Close()
		f.out = nil
	}
}

// text views data, which must not change, as a string.
func text(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
