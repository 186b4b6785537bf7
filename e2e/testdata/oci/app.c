// The program in the test images. It takes pairs of an action and its argument, and stops at the first that fails.
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

unsigned long work(unsigned long rounds);

// Only commands that must not be counted run this.
__attribute__((noinline)) int spare(int rounds) {
	for (volatile int i = 0; i < rounds; i++)
		if (i % 1000 == 999)
			puts("spare");
	return 1;
}

static int connection(int port, int listens) {
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	int s = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	setsockopt(s, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
	if (listens)
		return bind(s, (void *)&address, sizeof address) || listen(s, 8) ? -1 : s;
	return connect(s, (void *)&address, sizeof address) ? -1 : s;
}

static int serve(int port) {
	int listener = connection(port, 1);
	for (int client; (client = accept(listener, 0, 0)) >= 0; close(client)) {
		char request;
		if (read(client, &request, 1) == 1)
			dprintf(client, "%lu\n", work(50000));
	}
	return 0;
}

static int ask(int port) {
	char answer[32] = "";
	int s = connection(port, 0);
	return write(s, "?", 1) == 1 && read(s, answer, sizeof answer - 1) > 0 && printf("%s", answer);
}

static int act(const char *action, const char *argument) {
	int number = atoi(argument);
	if (!strcmp(action, "work"))
		return printf("%lu\n", work(number));
	if (!strcmp(action, "spare"))
		return spare(number);
	if (!strcmp(action, "serve"))
		return serve(number);
	if (!strcmp(action, "ask"))
		return ask(number);
	if (!strcmp(action, "be"))
		return (int)getuid() == number;
	if (!strcmp(action, "become"))
		return !setgid(number) && !setuid(number);
	if (!strcmp(action, "give"))
		return !chown(argument, 70, 70);
	if (!strcmp(action, "mkdir"))
		return !mkdir(argument, 0700);
	if (!strcmp(action, "create"))
		return open(argument, O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0;
	if (!strcmp(action, "remove"))
		return !unlink(argument);
	return 0;
}

int main(int argc, char **argv) {
	for (int i = 1; i + 1 < argc; i += 2) {
		if (!act(argv[i], argv[i + 1])) {
			perror(argv[i]);
			return 1;
		}
	}
	return 0;
}
