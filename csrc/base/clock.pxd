cdef extern from *:
    """
    #include <time.h>
    static inline double seconds_now(void) {
        struct timespec now;
    #ifdef _WIN32
        timespec_get(&now, TIME_UTC);
    #else
        clock_gettime(CLOCK_MONOTONIC, &now);
    #endif
        return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    }
    """
    double seconds_now() nogil
