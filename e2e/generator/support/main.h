// Calls each of the entries many times, and prints what happened.

enum { rounds = 150, fuel_per_round = 30 };

OPAQUE static void call_with_jump_target(function entry) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0) == 0) {
    jump_target = &here;
    note('.', entry(mix(round_number), record.checksum));
  }
}

OPAQUE static void run_round(function entry) {
  fuel = fuel_per_round;
#ifdef __cplusplus
  try {
    call_with_jump_target(entry);
  } catch (const Failure &failure) {
    note('u', failure.value);
  }
#else
  call_with_jump_target(entry);
#endif
  jump_target = NULL;
}

static void *run_entries(void *name) {
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
    memset((void *)&record, 0, sizeof record);
    for (round_number = 0; round_number < rounds; round_number++) run_round(entries[i]);
    printf("%s %zu: %016lx, %lu frames, %lu events %s\n", (char *)name, i, record.checksum ^ per_thread, record.frames,
           record.events, (char *)record.trace);
    fflush(stdout);
  }
  return NULL;
}

int main(int argc, char **argv) {
  unseen = argc > 1;
  reach = unseen ? ~(u64)0 : 5;
  count_frames(); // the first backtrace loads the unwinder, which a signal handler must not do

  forbidden_page = (u64 *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_NODEFER; // the handler never returns, so nothing would unblock the signal
  if (forbidden_page == MAP_FAILED || sigaction(SIGSEGV, &action, NULL) != 0) return 1;

  if (!unseen) return run_entries((void *)"trained") != NULL;
  pthread_t thread;
  return pthread_create(&thread, NULL, run_entries, (void *)"unseen") != 0 || pthread_join(thread, NULL) != 0;
}
