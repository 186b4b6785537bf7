// Spends its time in the C library.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  char text[32];
  double sum = 0;
  for (int i = 0; i < 60000; i++) {
    snprintf(text, sizeof text, "%d.%d", i, i % 97);
    sum += strtod(text, NULL);
  }
  printf("%.2f\n", sum);
}
