local function fib(n) if n<2 then return n end return fib(n-1)+fib(n-2) end
local Q={} Q.__index=Q
function Q:push(v) self.n=self.n+1 self[self.n]=v end
function Q:pop() local v=self[self.n] self[self.n]=nil self.n=self.n-1 return v end
local s=0
for r=1,280 do
  s=s+fib(21)
  local q=setmetatable({n=0},Q) for i=1,8000 do q:push({id=i,w=i*0.25}) end while q.n>0 do s=s+q:pop().id end
  local w={} for i=1,2500 do w[i]="w"..(i*31+r)%997 end table.sort(w) s=s+tonumber(w[r]:sub(2))
  local f={} for x in table.concat(w," "):gmatch("%w+") do f[x]=(f[x] or 0)+1 end for _,v in pairs(f) do s=s+v end
  local sv={} for i=2,20000 do sv[i]=true end for i=2,141 do if sv[i] then for j=i*i,20000,i do sv[j]=false end end end
  if sv[r*70+1] then s=s+r end
end
print(s)
