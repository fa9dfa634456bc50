package ninja

// The fuzz targets keep to memory where they can, which is many times faster.
var ApplyDyndep = applyDyndep
