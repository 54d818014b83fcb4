/* Runs a program in the ways that no tool of the image does: unusual WAY PROGRAM ARGUMENTS... */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const char *way = argv[1];
  argv += 2;
  if (!strcmp(way, "descriptor")) return syscall(SYS_execveat, open(argv[0], O_RDONLY), "", argv, environ, AT_EMPTY_PATH);
  if (!strcmp(way, "folder")) return syscall(SYS_execveat, open("/usr/bin", O_RDONLY), argv[0], argv, environ, 0);
#ifdef __x86_64__
  if (!strcmp(way, "i386")) {
    uint32_t *low = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    low[0] = (uintptr_t)strcpy((char *)low + 1024, argv[0]);
    low[1] = (uintptr_t)strcpy((char *)low + 2048, argv[1]);
    /* The kernel ignores the upper half of each register. */
    uint64_t number = 11, upper = 7ull << 32;
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(upper | low[0]), "c"(upper | (uintptr_t)low), "d"(0) : "memory");
    return 1;
  }
#endif
  if (!strcmp(way, "undumpable")) prctl(PR_SET_DUMPABLE, 0);
  /* Root could read any process. Anyone else lacks the capability already. */
  if (!strcmp(way, "unprivileged")) prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE);
  if (!strcmp(way, "no-seccomp")) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_seccomp, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
  }
  return execv(argv[0], argv);
}
