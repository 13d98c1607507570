#pragma once

#ifdef __cplusplus
extern "C"
#endif
    /* How often the program has allocated since the last call. */
    long take_allocations(void);
