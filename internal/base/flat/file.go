// Package flat stores arrays that hold no pointers in a file, from which they
// are used in place, without decoding.
//
// A file is a series of parts, then an index: the end and CRC-32C of each part,
// the number of parts, and the caller's format number. A part is a series of
// arrays, each its size in bytes and then its memory, padded to 8 bytes. All is
// in the machine's byte order; in the other, the format number does not match.
// A part is checked only when it is asked for, so an unused one is never read.
package flat

import (
	"bufio"
	"errors"
	"hash/crc32"
	"os"
	"time"
	"unsafe"
)

// ErrUnusable reports a file that is damaged or in another format.
var ErrUnusable = errors.New("damaged or in another format")

const wordSize = 8

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// Write replaces the file at path, atomically, with what each function puts.
func Write(path string, format uint64, parts ...func(*Writer)) error {
	// One name for the unfinished file keeps killed writers from piling them up.
	// While it is recent, another process is writing, and this one gives way.
	unfinished := path + ".tmp"
	if info, err := os.Lstat(unfinished); err == nil && time.Since(info.ModTime()).Abs() > time.Minute {
		_ = os.Remove(unfinished)
	}
	file, err := os.OpenFile(unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	w := &Writer{out: bufio.NewWriterSize(file, 1<<18)}
	var index []uint64
	for _, put := range parts {
		w.sum = 0
		put(w)
		index = append(index, w.size, uint64(w.sum))
	}
	w.write(asBytes(append(index, uint64(len(parts)), format)))
	err = errors.Join(w.out.Flush(), file.Close())
	if err == nil {
		err = os.Rename(unfinished, path)
	}
	if err != nil {
		_ = os.Remove(unfinished)
	}
	return err
}

// Writer takes the arrays of a part.
type Writer struct {
	out  *bufio.Writer
	size uint64
	sum  uint32
}

func (w *Writer) write(data []byte) {
	_, _ = w.out.Write(data) // Flush reports the error
	w.size += uint64(len(data))
	w.sum = checksum(w.sum, data)
}

func (w *Writer) startArray(size int) { w.write(asBytes([]uint64{uint64(size)})) }
func (w *Writer) endArray()           { w.write(make([]byte, -w.size%wordSize)) }

// Put adds an array to a part. T must hold no pointers.
func Put[T any](w *Writer, array []T) {
	data := asBytes(array)
	w.startArray(len(data))
	w.write(data)
	w.endArray()
}

// PutStrings adds a list of strings to a part.
func PutStrings(w *Writer, list []string) {
	ends := make([]uint32, len(list))
	size := 0
	for i, text := range list {
		size += len(text)
		ends[i] = uint32(size)
	}
	Put(w, ends)
	w.startArray(size)
	for _, text := range list {
		w.write(unsafe.Slice(unsafe.StringData(text), len(text)))
	}
	w.endArray()
}

// File is an open file. Its memory lasts as long as the process, since arrays
// and strings refer to it. Changes to them stay in the process.
type File struct {
	data  []byte
	index []uint64
}

// Open opens a file that was written in format with that many parts.
func Open(path string, format uint64, parts int) (*File, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	indexStart := len(data) - (2*parts+2)*wordSize
	if indexStart < 0 || indexStart%wordSize != 0 {
		return nil, ErrUnusable
	}
	index := fromBytes[uint64](data[indexStart:])
	if index[2*parts] != uint64(parts) || index[2*parts+1] != format {
		return nil, ErrUnusable
	}
	return &File{data: data[:indexStart], index: index}, nil
}

// Part checks the part at a position, and returns a Reader of its arrays.
func (f *File) Part(position int) (*Reader, error) {
	start, end, sum := uint64(0), f.index[2*position], f.index[2*position+1]
	if position > 0 {
		start = f.index[2*position-2]
	}
	if start > end || end > uint64(len(f.data)) || uint64(checksum(0, f.data[start:end])) != sum {
		return nil, ErrUnusable
	}
	// Zeros in the index would pass as an empty part.
	if start == end {
		return nil, ErrUnusable
	}
	return &Reader{unread: f.data[start:end]}, nil
}

// Reader hands out the arrays of a part, which must be asked for in the order
// and with the types in which they were put.
type Reader struct{ unread []byte }

// Get returns the next array. Appending to it copies it.
func Get[T any](r *Reader) []T {
	size := fromBytes[uint64](r.unread[:wordSize])[0]
	array := fromBytes[T](r.unread[wordSize:][:size])
	r.unread = r.unread[wordSize+size+(-size%wordSize):]
	return array
}

// GetStrings returns what PutStrings added.
func GetStrings(r *Reader) []string {
	packed := getPacked(r)
	list := make([]string, len(packed.ends))
	for i := range list {
		list[i] = packed.at(i)
	}
	return list
}

// packed is a list of strings as it is stored.
type packed struct {
	ends []uint32
	text string
}

func getPacked(r *Reader) packed {
	ends, text := Get[uint32](r), Get[byte](r)
	return packed{ends, unsafe.String(unsafe.SliceData(text), len(text))}
}

func (p *packed) at(i int) string {
	if i == 0 {
		return p.text[:p.ends[0]]
	}
	return p.text[p.ends[i-1]:p.ends[i]]
}

func asBytes[T any](array []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), len(array)*int(unsafe.Sizeof(element)))
}

func fromBytes[T any](data []byte) []T {
	if len(data) == 0 {
		return nil
	}
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/int(unsafe.Sizeof(element)))
}
