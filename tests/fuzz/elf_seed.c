/* Built into a tiny library, the first input of the elf target. */
int imported(int);
int exported(int);
int alias(int) __attribute__((alias("exported")));

static __attribute__((noinline)) int local(int n)
{
    return imported(n) + 1;
}

int exported(int n)
{
    return local(n) * local(n + 1);
}
