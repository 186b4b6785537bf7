parts := $(sort $(foreach a,ore flux slag,$(foreach b,1 2 3,$(a)$(b).part)))
all: $(filter-out slag%,$(parts)) ; echo $(words $^) $(patsubst %.part,%.whole,$^)
%.part: text ; echo $* from $< $(if $(findstring 2,$@),even,odd)
