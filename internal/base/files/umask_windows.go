package files

import "io/fs"

const Umask fs.FileMode = 0
