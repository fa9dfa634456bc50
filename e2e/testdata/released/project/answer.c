#include "answer.h"
#warning a kept warning
int answer(void) { return ANSWER; }
