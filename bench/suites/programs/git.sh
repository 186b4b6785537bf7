# Works git on a repository of its own. Dates and names are fixed, so every object's hash is too.
set -eu
. ../programs/report.sh
GIT_EXEC_PATH=$(cd ../bin && pwd) # where git looks for itself
export GIT_EXEC_PATH GIT_CONFIG_NOSYSTEM=1 GIT_EDITOR=true GIT_ALLOW_PROTOCOL=file
export GIT_AUTHOR_DATE='2020-01-02T03:04:05Z' GIT_COMMITTER_DATE='2020-01-02T03:04:05Z'
git config --global user.name Smith
git config --global user.email smith@example.invalid
git init -q -b main forge
cd forge

mkdir -p source/deep notes
for i in $(seq 1 30); do
	seq -f "line %g of part $i" 1 $((i * 20)) >source/part$((i % 7)).txt
	seq "$i" 3 900 >source/deep/numbers
	printf 'note %s\0binary' "$i" >"notes/$i"
	git add -A
	check git commit -m "Step $i"
done
check git tag -a v1 -m Release HEAD~5
check git describe
check git grep -cP 'part \d' HEAD
end_of_training

check git switch -qc side HEAD~8
git mv source/part1.txt source/moved.txt
sed -i 's/^line 3 /changed /' source/moved.txt
check git commit -am Move
echo side >source/deep/numbers
check git commit -am Clash
check git switch -q main
check fails git merge side
check git status --porcelain=v2 --branch
check git diff
check git checkout --ours source
git add -A
check git commit -m Merge
check git switch -qc topic HEAD~4
for i in 1 2 3; do
	seq "$i" 99 >"topic$i"
	git add -A
	check git commit -m "Topic $i"
done
check git rebase main
check git revert HEAD~1
check git cherry-pick HEAD~2
check git format-patch -3 --stdout
cp "$HOME/output" "$HOME/patches"
check git reset --hard HEAD~3
check git am ../patches
echo more >>topic1
check git stash
check git stash pop
check git commit -a --amend -m Amended
check git notes add -m Noted

for algorithm in myers minimal patience histogram; do
	check git diff --diff-algorithm=$algorithm -M -C v1~20 HEAD
done
check git diff --word-diff --color v1 HEAD
check git diff --binary --stat --patch v1~9 v1
check git range-diff main..topic v1..side
check git log --graph --all --decorate --stat
check git log -G 'part 1[0-9]' '--format=%H %an %aI %s'
check git log -L 2,9:source/part3.txt
check git log --follow --oneline -- source/moved.txt
check git shortlog -sn HEAD
check git blame -C source/deep/numbers
check git grep -nE 'line (1|22)+ of' HEAD
check git grep --threads=4 -cP '\d{3}(?= of)'
check git for-each-ref --sort=-refname
check git ls-tree -rl HEAD
check git cat-file --batch --batch-all-objects
check git archive --format=zip HEAD
check git archive --format=tar HEAD
check git rev-list --bisect-all HEAD ^v1~20

check git repack -adfq --threads=2
check git commit-graph write --reachable --changed-paths
check git multi-pack-index write
check git gc -q --aggressive --prune=now
check git fsck --full --strict
check git bundle create -q ../bundle --all
check git clone -q ../bundle ../unbundled
check git clone -q --bare --no-local . ../bare
check git push -q ../bare side:refs/heads/pushed
check git -C ../unbundled fetch -q ../bare pushed
check git worktree add -q ../second side
check git fast-export --all --signed-tags=strip
cp "$HOME/output" "$HOME/exported"
git init -q -b main ../imported
check git -C ../imported fast-import --quiet <../exported
check git -C ../imported rev-list --all --objects

git -c 'alias.maps=!cat /proc/$PPID/maps' maps >>"$MAPS"
