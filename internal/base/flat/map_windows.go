package flat

import "os"

// mapFile reads a file whole, as Windows lets nobody replace one that is mapped.
func mapFile(path string) ([]byte, error) { return os.ReadFile(path) }
