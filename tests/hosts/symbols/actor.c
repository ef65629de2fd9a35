/* Does what its arguments say, in order. Each leak is 1000 bytes.
 *
 *   leak            from nested inline functions
 *   burn            CPU time in the vDSO and the PLT
 *   open PATH       loads a plugin, runs it and prints its address
 *   close           unloads it
 *   reload A B      loads, runs and unloads the two in turn, 300 times each
 *   jit             leaks from generated code, and lists that in the perf map
 *   remap           moves the program's code to anonymous memory, as huge-page tools do
 *   chdir PATH, setuid UID
 *   wait            prints "waiting" and reads a line
 *   hand-over       the main thread ends, and another goes on
 *   die             leaks under a call that never returns */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static void *volatile kept;
static void *library;
static pthread_t main_thread;

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static INLINE void *inner_inline(void)
{
    return malloc(1000); /* the line of the leak */
}

static INLINE void outer_inline(void)
{
    kept = inner_inline();
}

static NOINLINE void leak_in_program(void)
{
    outer_inline();
}

static NOINLINE __attribute__((noreturn)) void leak_and_exit(void)
{
    kept = malloc(1000);
    exit(0);
}

/* Its return address is the first byte after it. */
static NOINLINE void ends_in_a_call(void)
{
    leak_and_exit();
}

static NOINLINE void burn(void)
{
    struct timespec now;
    while (clock() < CLOCKS_PER_SEC / 4) {
        for (int i = 0; i < 10000; i++) {
            clock_gettime(CLOCK_MONOTONIC, &now);
            kept = (void *)pthread_getspecific(0);
        }
    }
}

static NOINLINE void *run_plugin(const char *path)
{
    library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    void (*run)(void) = dlsym(library, "plugin_run");
    run();
    return run;
}

static NOINLINE void run_generated_code(void)
{
#ifdef __aarch64__
    /* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
    /* push %rbp; mov %rsp, %rbp; call *%rdi; leave; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0xc9, 0xc3};
#endif
    char *page =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(page != MAP_FAILED, "mmap");
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    require(map != NULL, path);
    fprintf(map, "%lx %zx JS:*hot caf\xe9.js:1\n", (unsigned long)page, sizeof code);
    fclose(map);
    ((void (*)(void (*)(void)))page)(leak_in_program);
}

static int remap_code(struct dl_phdr_info *program, size_t info_size, void *unused)
{
    (void)info_size, (void)unused;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        size_t lead = segment->p_vaddr % (size_t)getpagesize(), size = lead + segment->p_memsz;
        char *start = (char *)(program->dlpi_addr + segment->p_vaddr - lead);
        char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(copy != MAP_FAILED, "mmap");
        memcpy(copy, start, size);
        __builtin___clear_cache(copy, copy + size);
        require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
    }
    return 1;
}

static void *take_over(void *words);

static NOINLINE void act(char **words)
{
    for (const char *word; (word = *words++); fflush(stdout)) {
        if (strcmp(word, "leak") == 0) {
            leak_in_program();
        } else if (strcmp(word, "burn") == 0) {
            burn();
        } else if (strcmp(word, "open") == 0) {
            printf("%p\n", run_plugin(*words++));
        } else if (strcmp(word, "close") == 0) {
            dlclose(library);
        } else if (strcmp(word, "reload") == 0) {
            for (int i = 0; i < 600; i++) {
                run_plugin(words[i % 2]);
                dlclose(library);
            }
            words += 2;
        } else if (strcmp(word, "jit") == 0) {
            run_generated_code();
        } else if (strcmp(word, "remap") == 0) {
            dl_iterate_phdr(remap_code, NULL);
        } else if (strcmp(word, "chdir") == 0) {
            require(chdir(*words++) == 0, word);
        } else if (strcmp(word, "setuid") == 0) {
            require(setuid((uid_t)atoi(*words++)) == 0, word);
        } else if (strcmp(word, "wait") == 0) {
            dprintf(STDOUT_FILENO, "waiting\n");
            getchar();
        } else if (strcmp(word, "hand-over") == 0) {
            main_thread = pthread_self();
            require(pthread_create(&(pthread_t){0}, NULL, take_over, words) == 0, word);
            pthread_exit(NULL);
        } else {
            require(strcmp(word, "die") == 0, word);
            ends_in_a_call();
        }
    }
}

static void *take_over(void *words)
{
    pthread_join(main_thread, NULL);
    act(words);
    exit(0);
}

int main(int argc, char **argv)
{
    (void)argc;
    act(argv + 1);
    return 0;
}
