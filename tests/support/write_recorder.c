/* Preloaded into a process, it logs every change to the file RECORDED_FILE into RECORDED_LOG.
 * A record is three 64-bit numbers (kind, offset, length) and then that many bytes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { WRITE, UNTORN_WRITE, TRUNCATE, WITH_THE_NEXT };

static pthread_mutex_t order = PTHREAD_MUTEX_INITIALIZER;
static __thread struct { char *start; size_t len; off64_t offset; } map;

static int is_recorded(int fd) {
    struct stat open_file, named;
    return !fstat(fd, &open_file) && !stat(getenv("RECORDED_FILE"), &named) &&
           open_file.st_ino == named.st_ino && open_file.st_dev == named.st_dev;
}

static void record(uint64_t kind, uint64_t offset, const void *bytes, uint64_t len) {
    uint64_t head[] = {kind, offset, len};
    pthread_mutex_lock(&order);
    int log = open(getenv("RECORDED_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (REAL(write)(log, head, sizeof head) != sizeof head) abort();
    if (REAL(write)(log, bytes, len) != (ssize_t)len) abort();
    close(log);
    pthread_mutex_unlock(&order);
}

ssize_t pwrite64(int fd, const void *bytes, size_t len, off64_t offset) {
    ssize_t done = REAL(pwrite64)(fd, bytes, len, offset);
    if (done > 0 && is_recorded(fd)) record(WRITE, offset, bytes, done);
    return done;
}

ssize_t write(int fd, const void *bytes, size_t len) {
    ssize_t done = REAL(write)(fd, bytes, len);
    if (done > 0 && is_recorded(fd)) record(WRITE, lseek64(fd, 0, SEEK_CUR) - done, bytes, done);
    return done;
}

int ftruncate64(int fd, off64_t len) {
    int failed = REAL(ftruncate64)(fd, len);
    if (!failed && is_recorded(fd)) record(TRUNCATE, len, "", 0);
    return failed;
}

void *mmap(void *hint, size_t len, int access, int flags, int fd, off_t offset) {
    void *start = mmap64(hint, len, access, flags, fd, offset);
    if (start != MAP_FAILED && flags & MAP_SHARED && access & PROT_WRITE && is_recorded(fd)) {
        map.start = start;
        map.len = len;
        map.offset = offset;
    }
    return start;
}

int munmap(void *start, size_t len) {
    if (start == map.start) map.len = 0;
    return REAL(munmap)(start, len);
}

/* A read from a pipe into a map of the file is the write that a kill cannot split. */
ssize_t read(int fd, void *target, size_t len) {
    ssize_t done = REAL(read)(fd, target, len);
    size_t inside = (uintptr_t)target - (uintptr_t)map.start;
    if (done > 0 && inside < map.len) record(UNTORN_WRITE, map.offset + inside, target, done);
    return done;
}

/* So is one that fills several places. */
ssize_t readv(int fd, const struct iovec *targets, int count) {
    ssize_t done = REAL(readv)(fd, targets, count);
    for (int n = 0; done > 0 && n < count; n++) {
        size_t inside = (uintptr_t)targets[n].iov_base - (uintptr_t)map.start;
        int kind = n + 1 < count ? WITH_THE_NEXT : UNTORN_WRITE;
        if (inside < map.len) record(kind, map.offset + inside, targets[n].iov_base, targets[n].iov_len);
    }
    return done;
}
