#pragma once

struct operation {
    const char *name;
    unsigned (*apply)(unsigned);
};

/* Returns the operation at an index, or 0 past the last. */
const struct operation *find_operation(int index);

/* The linker sorts the parts of a section by what follows the $, so every
   registration lands between the marks in .ops$a and .ops$z. */
#pragma section(".ops$a", read)
#pragma section(".ops$m", read)
#pragma section(".ops$z", read)

#define REGISTER(function) \
    static const struct operation function##_operation = {#function, function}; \
    __declspec(allocate(".ops$m")) const struct operation *const function##_entry = &function##_operation
