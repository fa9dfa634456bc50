package known

import "io/fs"

const umask fs.FileMode = 0
