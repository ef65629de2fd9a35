/* Spins and allocates under assembly whose unwind data lies, and under generated code that has none, with
 * junk in the frame pointer. */
#include "hazard.h"

#ifdef __x86_64__
/* Each calls its first argument with the second in rbp. */
#define CALLER(name, lie)                                                                                    \
    ".type " #name ", @function\n" #name ": .cfi_startproc\n push %rbp\n mov %rsi, %rbp\n" lie               \
    "\n call *%rdi\n pop %rbp\n ret\n .cfi_endproc\n .size " #name ", . - " #name "\n"                       \
    ".globl " #name "_end\n" #name "_end:\n .globl " #name "\n"

__asm__(".pushsection .text\n"                                                 //
        CALLER(frame_in_junk, ".cfi_def_cfa %rbp, 16\n .cfi_offset %rbp, -16") //
        CALLER(frame_far_above, ".cfi_def_cfa_offset 0x7000000")               //
        CALLER(frame_of_no_size, ".cfi_def_cfa_offset 0")                      //
        CALLER(returns_to_itself, ".cfi_same_value %rip")                      //
        CALLER(frame_behind_junk, ".cfi_escape 0x0f, 3, 0x76, 0, 0x06")        // CFA = *rbp
        CALLER(endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff")    // a jump to itself
        ".popsection");

typedef void caller(void (*callee)(void), uintptr_t junk);
caller frame_in_junk, frame_far_above, frame_of_no_size, returns_to_itself, frame_behind_junk,
    endless_expression;
extern const char frame_in_junk_end[];

NAMED static void work_above_lies(void)
{
    free(allocate(EVIDENCE_BYTES));
    spin_ms(1);
}

static caller *copy_to_anonymous_page(void)
{
    char *page = guarded_memory(4096);
    memcpy(page, (const void *)frame_in_junk, (uintptr_t)frame_in_junk_end - (uintptr_t)frame_in_junk);
    CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
    return (caller *)page;
}

static void *try_every_lie(void *unused)
{
    caller *callers[] = {frame_in_junk,     frame_far_above,    frame_of_no_size,        returns_to_itself,
                         frame_behind_junk, endless_expression, copy_to_anonymous_page()};
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)frame_in_junk_end - 2};
    uintptr_t guarded = (uintptr_t)guarded_memory(4096);
    uintptr_t junk[] = {0, 1, -8UL, 1UL << 63, guarded - 64, guarded + 4088, (uintptr_t)cycle};
    for (int i = 0; i < COUNT(callers); i++)
        for (int j = 0; j < COUNT(junk); j++)
            callers[i](work_above_lies, junk[j]);
    return unused;
}

int main(void)
{
    try_every_lie(NULL);
    join_thread(start_thread(try_every_lie, NULL));
    return finish();
}
#else
int main(void)
{
    skip_unless(false, "x86-64");
}
#endif
