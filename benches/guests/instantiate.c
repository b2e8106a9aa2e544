// A module with a megabyte of data, of which an instance's first call reads one page.
#include "driver.h"

unsigned char data[1 << 20] = {[0 ... sizeof data - 1] = 7};

uint32_t EXPORT(read)(uint32_t index) { return data[index % sizeof data]; }
