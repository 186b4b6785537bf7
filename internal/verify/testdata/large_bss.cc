// Too large for the output to be padded beyond it.
char zeros[2 << 20];
