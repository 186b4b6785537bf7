#pragma once

struct Error {
  long code;
};

long visit(void (*callback)(int), int kind);
long finished_visits();
