# Runs yjit.rb, and reads the backtrace of C functions in Ruby's crash report.
set -eu
. ../programs/report.sh
summarize() { sed -n 's/^.*libruby[^(]*(\([A-Za-z_0-9.]*\).*/\1/p'; }

ruby --yjit --disable-gems ../programs/yjit.rb "$part"
end_of_training
reports 'rb_f_kill.*rb_vm_exec' ruby --yjit --disable-gems ../programs/yjit.rb crash
