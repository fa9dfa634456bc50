#include "registry.h"

__declspec(allocate(".ops$a")) const struct operation *const first_entry = 0;
__declspec(allocate(".ops$z")) const struct operation *const last_entry = 0;

const struct operation *find_operation(int index) {
    /* The compiler must not know that the walk starts from a single object. */
    const struct operation *const *volatile entry = &first_entry;
    for (; entry != &last_entry; entry++) {
        if (*entry && index-- == 0) {
            return *entry;
        }
    }
    return 0;
}
