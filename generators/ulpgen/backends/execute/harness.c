// Calls kernels on tables of cases, and prints the cases that they get wrong. It does no
// floating-point arithmetic of its own. Everything comes on standard input, so that the program
// can run on a simulator or a board:
//
//   target TINY_BEFORE ANY_NAN SECONDS   how the machine behaves, and how long a kernel may take
//   table NAME 4 4x8 -> 4                starts a table: bytes (x lanes) of operands and results
//   rounding upward downward             the modes in which the cases below hold
//   3F800000 33800000 3F800001 X         a case: operands, allowed results and flags
//   run KERNEL LANES STRICT              tries the table on kernels[KERNEL]
//
// An allowed result is * for any, or a list like 0001,0004-0007,~7E00, where ~ marks a NaN of
// either sign. Flags are Invalid, divide by Zero, Overflow, Underflow and ineXact: required in
// upper case, optional in lower case. T is underflow where tininess is detected before rounding.
// In a table's file, a case may end in a range such as llvm=22.., which the driver resolves.

#include <ctype.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_POINTER_ARGUMENTS = 12, SLOT_BYTES = 8192, SLOT_ALIGNMENT = 1024 };
enum { MAX_DIGITS = 256, SIGN_DIGIT = 8, VECTOR_CASES = 128 };
enum verdict { RIGHT, WRONG_FLAGS, WRONG_VALUE, DIED };
static const char *const VERDICTS[] = {"right", "wrong-flags", "wrong-value", "died"};

// A kernel takes a pointer to each operand and then to each result, and ignores the rest. If it
// needs more than MAX_POINTER_ARGUMENTS, its first argument is the array of those pointers.
typedef void kernel(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                    void *, void *);
extern kernel *const kernels[];

static const struct { const char *name; int mode; } MODES[] = {
    {"tonearest", FE_TONEAREST}, {"towardzero", FE_TOWARDZERO},
    {"downward", FE_DOWNWARD}, {"upward", FE_UPWARD}};
static const char LETTERS[] = "IZOUX";
static const int FLAGS[] = {FE_INVALID, FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INEXACT};
static const char DIGITS[] = "0123456789ABCDEF";

static int tiny_before, any_nan, seconds;
static struct { int bytes, count; } *slots;
static int operand_slots, all_slots, allocated_slots;
static unsigned char **memory;

static struct {
  kernel *function;
  int lanes, strict, raised;
  const char *rounding;
  char *const *volatile cases;
} current;

static int digit(char c) { return c <= '9' ? c - '0' : c - 'A' + 10; }

// The i-th most significant byte of a value in memory.
static unsigned char *byte_at(int slot, int element, int i) {
  int bytes = slots[slot].bytes;
  int offset = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? i : bytes - 1 - i;
  return &memory[slot][element * bytes + offset];
}

static int read_result(int slot, int element, char *hex) {
  for (int i = 0; i < slots[slot].bytes; i++) {
    unsigned char byte = *byte_at(slot, element, i);
    *hex++ = DIGITS[byte >> 4];
    *hex++ = DIGITS[byte & 15];
  }
  return 2 * slots[slot].bytes;
}

// Puts a case's operands in one lane, and returns the rest of its line.
static const char *load(const char *text, int lane) {
  for (int slot = 0; slot < operand_slots; slot++)
    for (int element = 0; element < slots[slot].count; element++, text++)
      for (int i = 0; i < slots[slot].bytes; i++, text += 2)
        *byte_at(slot, lane + element, i) = digit(text[0]) << 4 | digit(text[1]);
  return text;
}

static int is_nan_like(const char *hex, const char *nan, int digits) {
  for (int i = 0; i < digits; i++) {
    int have = digit(hex[i]) & ~(i ? 0 : SIGN_DIGIT), want = digit(nan[i]);
    if ((any_nan ? have & want : have) != want)
      return 0;
  }
  return 1;
}

// Whether the set at *text holds the value. Moves *text past the set.
static int holds(const char **text, const char *hex, int digits) {
  const char *item = *text;
  int found = 0;
  do {
    if (*item == '*') {
      found = 1, item++;
    } else if (*item == '~') {
      found |= is_nan_like(hex, item + 1, digits), item += 1 + digits;
    } else {
      const char *high = item[digits] == '-' ? item + digits + 1 : item;
      found |= memcmp(item, hex, digits) <= 0 && memcmp(hex, high, digits) <= 0;
      item = high + digits;
    }
  } while (*item++ == ',');
  *text = item;
  return found;
}

// Calls the kernel with a case in each lane. *culprit becomes a lane with a wrong value, or 0.
static enum verdict attempt(char *const *cases, int *culprit) {
  const char *expected[current.lanes];
  current.cases = cases;
  for (int lane = 0; lane < current.lanes; lane++)
    expected[lane] = load(cases[lane], lane);
  for (int slot = operand_slots; slot < all_slots; slot++)
    memset(memory[slot], 0xA5, slots[slot].bytes * slots[slot].count * current.lanes);

  if (current.strict)
    feclearexcept(FE_ALL_EXCEPT);
  void *first = all_slots > MAX_POINTER_ARGUMENTS ? (void *)memory : memory[0];
  current.function(first, memory[1], memory[2], memory[3], memory[4], memory[5], memory[6],
                   memory[7], memory[8], memory[9], memory[10], memory[11]);
  current.raised = current.strict ? fetestexcept(FE_ALL_EXCEPT) : 0;

  int required = 0, open = ~(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INEXACT);
  for (int lane = 0; lane < current.lanes; lane++) {
    const char *text = expected[*culprit = lane];
    char hex[MAX_DIGITS];
    for (int slot = operand_slots; slot < all_slots; slot++)
      for (int element = 0; element < slots[slot].count; element++)
        if (!holds(&text, hex, read_result(slot, lane + element, hex)))
          return WRONG_VALUE;
    for (; current.strict && *text; text++) {
      required |= *text == 'T' && tiny_before ? FE_UNDERFLOW : 0;
      for (int i = 0; LETTERS[i]; i++) {
        required |= *text == LETTERS[i] ? FLAGS[i] : 0;
        open |= *text == LETTERS[i] - 'A' + 'a' ? FLAGS[i] : 0;
      }
    }
  }
  *culprit = 0;
  return (required & ~current.raised) || (current.raised & ~required & ~open) ? WRONG_FLAGS : RIGHT;
}

// Prints: verdict|rounding|lane|results|flags|the case of each lane, or the one that all share.
static void report(enum verdict verdict, int lane, char *const *cases, int count) {
  printf("%s|%s|%d|", VERDICTS[verdict], current.rounding, lane);
  char hex[MAX_DIGITS];
  for (int slot = operand_slots; slot < all_slots; slot++)
    for (int element = 0; element < slots[slot].count; element++)
      printf("%s%.*s", slot > operand_slots || element ? " " : "",
             read_result(slot, lane + element, hex), hex);
  putchar('|');
  for (int i = 0; LETTERS[i]; i++)
    if (current.raised & FLAGS[i])
      putchar(LETTERS[i]);
  for (int i = 0; i < count; i++)
    printf("|%s", cases[i]);
  putchar('\n');
}

// Says which cases the kernel died on, and then dies all the same.
static void last_words(int number) {
  signal(number, SIG_DFL);
  if (current.cases)
    report(DIED, 0, current.cases, current.lanes);
  fflush(stdout);
  raise(number);
}

// Lanes carry different cases. As flags are shared, one lane can hide another's mistake, so a
// strict kernel also gets each case in all lanes. That also pins a failure on a single case.
static void try_cases(char **cases, int count) {
  int lanes = current.lanes, lane;
  // That is slow, so a strict vector samples a long table, at a pace that its width decides.
  int pace = lanes * (current.strict && lanes > 1 ? 1 + count / VECTOR_CASES : 1);
  for (int first = 0; first < count; first += pace) {
    char *mixed[lanes], *same[lanes];
    for (int i = 0; i < lanes; i++)
      mixed[i] = cases[(first + i) % count];
    enum verdict together = lanes > 1 ? attempt(mixed, &lane) : RIGHT, worst = RIGHT;
    int wrong_lane = together == WRONG_VALUE ? lane : -1;
    for (int i = 0; i < lanes && (together || current.strict || lanes == 1); i++) {
      for (int j = 0; j < lanes; j++)
        same[j] = mixed[i];
      enum verdict alone = attempt(same, &lane);
      if (alone && first + i < count)
        report(alone, lane, same, 1);
      if (alone > worst && (wrong_lane < 0 || wrong_lane == i))
        worst = alone;
    }
    if (together > worst && (together = attempt(mixed, &lane)))
      report(together, lane, mixed, lanes);
    current.cases = NULL;
  }
}

static int starts(const char *line, const char *word) { return !strncmp(line, word, strlen(word)); }
static int is_case(const char *line) { return *line && *line != '#' && !islower(*line); }

// `lines` follow a table's heading.
static void try_table(char **lines) {
  while (starts(*lines, "rounding")) {
    const char *modes = *lines++;
    int count = 0;
    while (is_case(lines[count]))
      count++;
    for (size_t i = 0; i < sizeof MODES / sizeof *MODES; i++) {
      if (strstr(modes, MODES[i].name)) {
        fesetenv(FE_DFL_ENV);
        fesetround(MODES[i].mode);
        current.rounding = MODES[i].name;
        try_cases(lines, count);
      }
    }
    lines += count;
  }
}

static void reserve_slots(int count) {
  for (; allocated_slots < count; allocated_slots++) {
    slots = realloc(slots, count * sizeof *slots);
    memory = realloc(memory, count * sizeof *memory);
    if (!slots || !memory || !(memory[allocated_slots] = aligned_alloc(SLOT_ALIGNMENT, SLOT_BYTES)))
      abort();
  }
}

static void read_heading(char *line) {
  reserve_slots(MAX_POINTER_ARGUMENTS);
  all_slots = 0;
  strtok(line + strlen("table"), " ");
  for (char *word; (word = strtok(NULL, " "));) {
    if (starts(word, "->")) {
      operand_slots = all_slots;
    } else {
      reserve_slots(all_slots + 1);
      slots[all_slots].bytes = strtol(word, &word, 10);
      slots[all_slots++].count = *word ? atoi(word + 1) : 1;
    }
  }
}

static char **read_lines(void) {
  size_t size = 0, room = 1 << 16, count = 0;
  char *text = malloc(room);
  for (size_t got; (got = fread(text + size, 1, room - size - 1, stdin));)
    if ((size += got) == room - 1)
      text = realloc(text, room *= 2);
  text[size] = 0;
  char **lines = malloc((size / 2 + 1) * sizeof *lines);
  for (char *end; (end = strchr(text, '\n')); text = end + 1) {
    *end = 0;
    if (*text)
      lines[count++] = text;
  }
  lines[count] = NULL;
  return lines;
}

int main(void) {
  static const int FATAL[] = {SIGALRM, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
  for (size_t i = 0; i < sizeof FATAL / sizeof *FATAL; i++)
    signal(FATAL[i], last_words);
  char **table = NULL;
  for (char **line = read_lines(); *line; line++) {
    int index;
    if (is_case(*line))
      continue;
    if (starts(*line, "table")) {
      read_heading(*line);
      table = line + 1;
    } else if (sscanf(*line, "run %d %d %d", &index, &current.lanes, &current.strict) == 3) {
      // If the program dies, the last of these lines says in which kernel.
      printf("run %d\n", index);
      fflush(stdout);
      alarm(seconds);
      current.function = kernels[index];
      try_table(table);
    } else {
      sscanf(*line, "target %d %d %d", &tiny_before, &any_nan, &seconds);
    }
  }
  puts("end");
  return 0;
}
